"""The values of `expected.json`, read off a stored trace with straight lines between its points."""

import json
from typing import Any

import numpy as np

from .decks import REFERENCE_FOLDER
from .tables import Array, Table

Check = dict[str, Any]

EXPECTED: dict[str, list[Check]] = json.loads((REFERENCE_FOLDER / "expected.json").read_text())
FLAGSHIP_PERIOD = next(check for check in EXPECTED["lehky"] if check["kind"] == "period")


def crossings(time: Array, values: Array, level: float, *, rising: bool) -> Array:
    above = values >= level
    before = np.flatnonzero((above[:-1] != rising) & (above[1:] == rising))
    share = (level - values[before]) / (values[before + 1] - values[before])
    times: Array = time[before] + share * (time[before + 1] - time[before])
    return times


def observe(trace: Table, check: Check) -> float:
    """What the trace gives for a check, or NaN if it lacks the crossings."""
    time, values, kind = trace.axis, trace.signals[check["signal"]], check["kind"]
    if kind == "at":
        return float(np.interp(check["time"], time, values))
    if kind in ("rise", "fall"):
        times = crossings(time, values, check["level"], rising=kind == "rise")
        times = times[times > check.get("after", 0)]
        return float(times[check["nth"] - 1]) if len(times) >= check["nth"] else np.nan

    late = np.append(time[-1] / 2, time[time > time[-1] / 2])
    values = np.append(np.interp(late[0], time, values), values[time > late[0]])
    if kind in ("period", "high"):
        rises = crossings(late, values, check["level"], rising=True)
        if len(rises) < 2:
            return np.nan
        falls = crossings(late, values, check["level"], rising=False)
        falls = falls[falls > rises[0]]
        return float(np.mean(np.diff(rises) if kind == "period" else falls - rises[: len(falls)]))
    mean = np.trapezoid(values, late) / (late[-1] - late[0])
    return float({"mean": mean, "max": values.max(), "min": values.min(), "pp": np.ptp(values)}[kind])


def errors(trace: Table, name: str) -> dict[str, float]:
    """Each error of the deck `name`, as a multiple of its tolerance."""
    found = {}
    for number, check in enumerate(EXPECTED[name]):
        error = abs(observe(trace, check) - check["value"]) / check["tolerance"]
        found[f"{number}: {check['kind']} {check['signal']}"] = np.inf if np.isnan(error) else error
    return found
