"""How far a result is from ngspice's converged one, in multiples of the tolerance: 1 is the limit.

A trace has the error k if each of its points lies within k times the value tolerance of what the reference
passes through within k times the time tolerance, and the same holds the other way round. So an edge may come
a little early or late, but a peak may be neither missed nor invented.
"""

import re
from dataclasses import dataclass

import numpy as np

from .decks import with_cards
from .programs import ngspice
from .tables import Array, Result, Table


@dataclass(frozen=True)
class Tolerance:
    # Of a trace's peak.
    value: float = 2e-3
    # Of the time since the start.
    time: float = 1e-3
    # Of each value of an operating point or a DC sweep.
    steady: float = 2e-5
    # Of each phasor's magnitude.
    phasor: float = 1e-4


# With an oxide thickness, ngspice uses Meyer's gate capacitances, which do not conserve charge.
OXIDE = Tolerance(value=0.03, phasor=0.03)
# In AC, ngspice delays only the part of the transport current that follows vbe, though in transients it
# delays all of it, as astable does in both. They differ by the Early effect times the phase.
EXCESS_PHASE = Tolerance(phasor=0.02)
# Volts and amperes too small to matter. ngspice leaks 1 pS from each transistor to its substrate.
NEGLIGIBLE = {"v": 1e-7, "i": 1e-10}
# The share of the tolerance by which two references may differ.
CONVERGED = 0.25
REFINEMENTS = 4


class UnconvergedError(Exception):
    """ngspice's result keeps changing with its tolerances, so it is no reference."""


def tolerance_for(text: str) -> Tolerance:
    return OXIDE if "tox=" in text else EXCESS_PHASE if "ptf=" in text else Tolerance()


def reworded(text: str) -> str:
    """The same circuit, in words that ngspice 39 takes as SPICE defines them."""
    # It scales the saturation current of a transistor's collector junction by the square of the area.
    text = re.sub(r"(?mi)^(q.*) (?:area=)?([\d.]+)$", r"\1 m=\2", text)

    # It rounds the corners of a TABLE, but not those of `pwl`, which in turn goes on past its ends.
    def as_pwl(card: re.Match[str]) -> str:
        name, nodes, control, pairs = card.groups()
        points = re.findall(r"[^(), ]+", pairs)
        held = f"min(max({control},{points[0]}),{points[-2]})"
        return f"b{name} {nodes} {'v' if name[0] == 'e' else 'i'}=pwl({held},{','.join(points)})"

    return re.sub(r"(?m)^([eg]\S*) (\S+ \S+) table \{(.*)\} = (.*)$", as_pwl, text)


def tightened(text: str, duration: float, refinement: int) -> str:
    """The deck with tight options, and with steps that are a third as long at each refinement."""
    step = duration / (5000 * 3**refinement)
    text = re.sub(r"(?m)^\.tran \S+ (\S+)", rf".tran {step:g} \1 0 {step:g}", text)
    reltol = 1e-6 / 2**refinement
    return with_cards(text, f".options reltol={reltol:g} vntol=1e-8 abstol=1e-10 itl1=500 itl2=500 itl4=100")


def converged(text: str, result: Result) -> tuple[Result, str]:
    """ngspice's result once refining no longer changes the signals of `result`, and the deck for it."""
    duration = float(result["traces"].axis[-1]) if "traces" in result else 0.0
    text = reworded(text)
    coarse = cut_to(result, ngspice(tightened(text, duration, 0)))
    for refinement in range(1, REFINEMENTS + 1):
        deck = tightened(text, duration, refinement)
        fine = cut_to(result, ngspice(deck))
        change = beyond(errors(coarse, fine, tolerance_for(text)), CONVERGED)
        if not change:
            return fine, deck
        coarse = fine
    raise UnconvergedError(change)


def _plain(table: Table) -> list[str]:
    """The names of voltages and currents, without the expressions that measures add."""
    return [name for name in table.signals if re.fullmatch(r"[vi]\([^(),]+\)", name)]


def cut_to(model: Result, result: Result) -> Result:
    """`result` with only the signals that `model` has."""
    return {
        kind: Table(table.axis, {name: table.signals[name] for name in _plain(model[kind])})
        for kind, table in result.items()
    }


def beyond(found: dict[str, float], limit: float = 1.0) -> dict[str, float]:
    return {name: round(error, 2) for name, error in found.items() if not error <= limit}


def errors(result: Result, reference: Result, tolerance: Tolerance) -> dict[str, float]:
    """The error of every voltage and current of `result`."""
    if result.keys() != reference.keys():
        raise ValueError(f"the analyses differ: {sorted(result)} and {sorted(reference)}")
    found = {}
    for kind, table in result.items():
        other = reference[kind]
        # Traces share only their end, and sweeps all their points.
        shared = slice(-1 if kind == "traces" else 0, None)
        axis, other_axis = table.axis[shared], other.axis[shared]
        if len(axis) != len(other_axis) or not np.allclose(
            axis, other_axis, rtol=1e-9, atol=1e-12 * np.ptp(other.axis)
        ):
            found[f"{kind} axis"] = np.inf
            continue
        for name in _plain(table):
            values, wanted, floor = table.signals[name], other.signals[name], NEGLIGIBLE[name[0]]
            if not np.isfinite(values).all():
                error = np.inf
            elif kind == "traces":
                allowed = tolerance.value * np.abs(wanted).max() + floor
                ours, theirs = (table.axis, values / allowed), (other.axis, wanted / allowed)
                error = max(
                    _distance(*ours, *theirs, tolerance.time), _distance(*theirs, *ours, tolerance.time)
                )
            else:
                share = tolerance.phasor if kind == "ac" else tolerance.steady
                error = np.max(np.abs(values - wanted) / (share * np.abs(wanted) + floor))
            found[f"{kind} {name}"] = float(error)
    return found


def _distance(time: Array, values: Array, line_time: Array, line: Array, shift: float) -> float:
    """The least k, within 1%, that brings every point within k of the line, given k * shift of its time."""
    # Under `uic` ngspice stores nothing at time zero.
    shared = time >= line_time[0]
    time, values = time[shared], values[shared]
    direct = np.abs(values - np.interp(time, line_time, line))
    padded = np.append(line, line[-1])
    low, high = 0.0, float(direct.max())
    while high - low > 0.01 * high + 1e-3:
        trial = (low + high) / 2
        doubtful = np.flatnonzero(direct > trial)
        ends = np.outer(time[doubtful], [1 - trial * shift, 1 + trial * shift])
        at_ends = np.interp(ends, line_time, line)
        bounds = np.searchsorted(line_time, ends)
        has_points = bounds[:, 0] < bounds[:, 1]
        least, most = at_ends.min(axis=1), at_ends.max(axis=1)
        for extreme, pick in ((least, np.minimum), (most, np.maximum)):
            pick(extreme, pick.reduceat(padded, bounds.ravel())[::2], out=extreme, where=has_points)
        missed = doubtful[(values[doubtful] < least - trial) | (values[doubtful] > most + trial)]
        if len(missed):
            low, time, values, direct = trial, time[missed], values[missed], direct[missed]
        else:
            high = trial
    return high
