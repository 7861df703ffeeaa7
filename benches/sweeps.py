"""Whole-process time of sweeps and bifurcation diagrams, beside ngspice and xppaut.

    python benches/sweeps.py circuit neurons lanes diagrams million

The environment variable ASTABLE names the binary, by default target/release/astable.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/peers"))

from harness.decks import FLAGSHIP, REFERENCE_FOLDER, ROOT, UNTUNED_FOLDER
from harness.programs import ASTABLE, Command, astable, peak_megabytes
from printing import Row, print_table
from timing import median_times, one_core

SECONDS = 3
RIVALRY = ROOT / "models/rivalry.ron"

# A hundred cold starts in one process, each with a period measured.
NGSPICE_LOOP = """.control
save v(a) v(b)
let point = 0
repeat 100
  let knob = 1k + 399k * point / 99
  alter rfl = knob
  alter rfr = knob
  tran 10m 20 uic
  meas tran period trig v(a) val=5.5 rise=3 targ v(a) val=5.5 rise=4
  destroy all
  let point = point + 1
end
quit
.endc
.end
"""
XPPAUT_RANGE = "@ range=1, rangeover=w, rangelow=0, rangehigh=4, rangesteps=199, rangeoldic=yes\ndone\n"


def sweep(model: Path, axis: str, threads: int = 1) -> Command:
    return [ASTABLE, "sweep", model, "--vary", axis, f"--threads={threads}", "-o", "out.h5"]


def times(*commands: Command) -> list[float]:
    return median_times(commands, SECONDS, Path.cwd())


def worst_period_error(model: Path, axis: str) -> float:
    usual, converged = (
        np.array(astable(*sweep(model, axis)[1:], *more)["measures"]["dominance"]["period"], dtype=float)
        for more in ([], ["--set=run.tolerance=1e-8"])
    )
    return float(np.nanmax(np.abs(usual / converged - 1)))


def race(model: Path, axis: str, peer: Command, peer_share: float) -> None:
    """The peer runs that share of the points."""
    ours = sweep(model, axis)
    with one_core():
        best, held, theirs = times(ours, ["env", "ASTABLE_NO_AVX512=1", *ours], peer)
    one, two = times(ours, sweep(model, axis, 2))
    row = {
        "Sweep": f"{model.name}, `{axis}`",
        "astable, s": f"{best:.3f}",
        "Peer, s": f"{theirs / peer_share:.2f}",
        "Ratio": f"{theirs / peer_share / best:.0f}",
        "With AVX2 only": f"{theirs / peer_share / held:.0f}",
        "Gain from two threads": f"{one / two:.2f}",
        "Worst error of a period": f"{worst_period_error(model, axis):.1e}",
    }
    print_table([row])


def circuit() -> None:
    deck = (REFERENCE_FOLDER / "lehky.cir").read_text()
    Path("loop.cir").write_text(deck[: deck.index(".tran")] + NGSPICE_LOOP)
    race(FLAGSHIP, "rf=1k..400k:1000", ["ngspice", "-b", "loop.cir"], 0.1)


def neurons() -> None:
    Path("range.ode").write_text(
        (ROOT / "tests/odes/rivalry.ode").read_text().replace("done\n", XPPAUT_RANGE)
    )
    race(RIVALRY, "coupling=0..4:200", ["xppaut", "range.ode", "-silent"], 1)


@one_core()
def lanes() -> None:
    rows: list[Row] = []
    for deck in (
        REFERENCE_FOLDER / "colpitts.cir",
        UNTUNED_FOLDER / "wien.cir",
        UNTUNED_FOLDER / "hartley.cir",
    ):
        together = astable(*sweep(deck, "temperature=290..310:128")[1:])["stats"]["run_s"] / 128
        alone = min(astable(*sweep(deck, "temperature=300")[1:])["stats"]["run_s"] for _ in range(9))
        point = {"A point alone, ms": f"{1e3 * alone:.2f}", "Among 128, ms": f"{1e3 * together:.2f}"}
        rows.append({"Deck": deck.stem} | point | {"Gain": f"{alone / together:.1f}"})
    print_table(rows)


@one_core()
def diagrams() -> None:
    cases = {
        FLAGSHIP: "rf=1k..400k",
        FLAGSHIP.with_stem("astable_plain"): "rf=1k..400k",
        RIVALRY: "coupling=0..4",
        ROOT / "tests/odes/morris_lecar.ode": "iapp=0..300",
    }
    commands: list[Command] = [
        [ASTABLE, "bifurcate", model, "--vary", axis, "-o", "out.h5"] for model, axis in cases.items()
    ]
    found = times(*commands)
    print_table([{"Model": model.name, "s": f"{own:.2f}"} for model, own in zip(cases, found, strict=True)])


def million() -> None:
    Path("decay.ode").write_text("par rate=1\nx'=-rate*x\ninit x=1\n@ total=1\n")
    rows = []
    for points in (10_000, 100_000, 1_000_000):
        start = time.perf_counter()
        megabytes = peak_megabytes(sweep(Path("decay.ode"), f"rate=1..2:{points}", 2))
        rows.append(
            {"Points": f"{points:,}", "s": f"{time.perf_counter() - start:.2f}", "MB": f"{megabytes:.0f}"}
        )
    print_table(rows)


GROUPS = {group.__name__: group for group in (circuit, neurons, lanes, diagrams, million)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("groups", nargs="+", choices=GROUPS)
    groups = parser.parse_args().groups
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for group in groups:
            print(f"### {group}\n")
            GROUPS[group]()


if __name__ == "__main__":
    main()
