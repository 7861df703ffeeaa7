"""Runs the two simulators."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .decks import ROOT
from .tables import Result, read_hdf5, read_raw

ASTABLE = Path(os.environ.get("ASTABLE", ROOT / "target/release/astable")).absolute()
# Turns a hang into a failure.
PATIENCE_S = 900

Command = Sequence[str | Path]


class ProgramError(Exception):
    """A program ended without a whole result."""


def execute(command: Command) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE_S, check=False
    )
    if done.returncode != 0:
        words = " ".join(map(str, command))
        raise ProgramError(
            f"`{words}` ended with {done.returncode}:\n{done.stdout[-600:]}{done.stderr[-1200:]}"
        )
    return done


def astable(*arguments: str | Path, binary: Path = ASTABLE) -> dict[str, Any]:
    """Runs a command of astable, and gives its JSON report."""
    report: dict[str, Any] = json.loads(execute([binary, *arguments, "--json"]).stdout)
    return report


def simulate(model: Path) -> tuple[Result, dict[str, Any]]:
    """astable's result and report, at default settings."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "out.h5")
        report = astable("run", model, "-o", output)
        return read_hdf5(output), report


def ngspice(text: str) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "out.raw")
        ngspice_log(text, "-r", output)
        return read_raw(output)


def ngspice_measures(text: str) -> dict[str, float]:
    """The values of a deck's `.meas` cards, which ngspice skips when it writes a rawfile."""
    printed = dict(re.findall(r"(?m)^(\w+)\s*=\s*(\S+)", ngspice_log(text)))
    return {name: float(printed[name]) for name in re.findall(r"(?m)^\.meas \w+ (\w+)", text)}


def ngspice_log(text: str, *options: str | Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        deck = Path(folder, "deck.cir")
        deck.write_text(text)
        done = execute(["ngspice", "-n", "-b", *options, deck])
    if "aborted" in done.stderr:
        raise ProgramError(f"ngspice gave up:\n{done.stderr[-1200:]}")
    return done.stdout


def with_peak_megabytes(command: Command) -> tuple[str, float]:
    """What a command prints, and the most memory that it held."""
    # Python's own `wait4` would not do: a child starts out with its parent's peak.
    done = execute(["time", "--format=%M", *command])
    return done.stdout, int(done.stderr.split()[-1]) * 1024 / 1e6


def peak_megabytes(command: Command) -> float:
    return with_peak_megabytes(command)[1]
