"""Whole-process time of astable against ngspice, each at its default settings, beside both errors.

    python benches/circuits.py flagship reference untuned large loading

The environment variable ASTABLE names the binary, by default target/release/astable. An error is the worst
multiple of the tests' tolerance, so 1 is the limit. Where a deck gives a transistor an area or has a TABLE,
ngspice's error includes its own reading of those (see `reworded` in tests/peers/harness/compare.py).
"""

import argparse
import json
import math
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/peers"))

from harness import compare, decks, expected
from harness.programs import (
    ASTABLE,
    Command,
    astable,
    ngspice,
    peak_megabytes,
    simulate,
    with_peak_megabytes,
)
from harness.tables import Result
from printing import Row, print_table
from timing import median_times

WORK = {"Steps": "steps", "Rejections": "rejections", "Newton": "newton_iterations"}

# The worst error of a result.
Judge = Callable[[Result], float]


@dataclass
class Bench:
    folder: Path
    # How long to go on repeating each deck.
    seconds: float

    def astable_run(self, model: Path) -> Command:
        return [ASTABLE, "run", model, "-o", self.folder / "out.h5"]

    def ngspice_run(self, deck: Path) -> Command:
        return ["ngspice", "-b", "-r", self.folder / "out.raw", deck]

    def median_times(self, *commands: Command) -> list[float]:
        return median_times(commands, self.seconds, self.folder)

    def race(self, model: Path, deck: Path, judges: dict[str, Judge]) -> tuple[Row, float]:
        """The row for a model and the deck of the same circuit, and astable's lead."""
        result, report = simulate(model)
        results = {"astable": result, "ngspice": ngspice(decks.portable(deck))}
        ours, theirs = self.median_times(self.astable_run(model), self.ngspice_run(deck))
        row = {
            "Deck": model.stem,
            "astable, ms": milliseconds(ours),
            "ngspice, ms": milliseconds(theirs),
            "Ratio": f"{theirs / ours:.1f}",
        }
        for quantity, judge in judges.items():
            row |= {f"{program} {quantity}": brief(judge(found)) for program, found in results.items()}
        return row | work(report["stats"]), theirs / ours


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.2f}"


def brief(error: float) -> str:
    if math.isnan(error):
        return "-"
    return f"{error:.0f}" if error >= 10 else f"{error:.2g}"


def work(stats: dict[str, int]) -> Row:
    return {heading: str(stats[key]) for heading, key in WORK.items()}


def against_expected(name: str) -> Judge:
    return lambda result: max(expected.errors(result["traces"], name).values())


def against_ngspice(deck: Path) -> Judge:
    text = decks.portable(deck)
    reference, _ = compare.converged(text, simulate(deck)[0])
    tolerance = compare.tolerance_for(text)
    return lambda result: max(
        compare.errors(compare.cut_to(reference, result), reference, tolerance).values()
    )


def period_error(result: Result) -> float:
    check = expected.FLAGSHIP_PERIOD
    return abs(expected.observe(result["traces"], check) / float(check["value"]) - 1)


def print_races(races: Iterable[tuple[Row, float]]) -> None:
    rows, ratios = zip(*races, strict=True)
    print_table(rows)
    if len(rows) > 1:
        slowest = rows[ratios.index(min(ratios))]["Deck"]
        mean = statistics.geometric_mean(ratios)
        print(f"Geometric mean {mean:.1f}, minimum {min(ratios):.1f} ({slowest}).\n")


def flagship(bench: Bench) -> None:
    judges = {"error": against_expected("lehky"), "period error": period_error}
    print_races([bench.race(decks.FLAGSHIP, decks.REFERENCE_FOLDER / "lehky.cir", judges)])


def reference(bench: Bench) -> None:
    print_races(bench.race(deck, deck, {"error": against_expected(deck.stem)}) for deck in decks.REFERENCE)


def untuned(bench: Bench) -> None:
    print_races(bench.race(deck, deck, {"error": against_ngspice(deck)}) for deck in decks.UNTUNED)


def large(bench: Bench) -> None:
    races = []
    for name in (f"{kind}_{nodes}" for kind in ("mesh", "grid") for nodes in (500, 1000, 2000)):
        deck = decks.locate(name, bench.folder)
        # Converging ngspice at these sizes takes too long, so only stored values can judge.
        judge = against_expected(name) if name in expected.EXPECTED else lambda _: math.nan
        row, ratio = bench.race(deck, deck, {"error": judge})
        row["astable, MB"] = f"{peak_megabytes(bench.astable_run(deck)):.0f}"
        row["ngspice, MB"] = f"{peak_megabytes(bench.ngspice_run(deck)):.0f}"
        races.append((row, ratio))
    print_races(races)

    rows = []
    for name in ("mesh_1000", "mesh_10000", "grid_1000", "grid_10000"):
        deck = decks.locate(name, bench.folder)
        # One run, since the largest takes minutes.
        start = time.perf_counter()
        printed, megabytes = with_peak_megabytes([*bench.astable_run(deck), "--json"])
        seconds, stats = time.perf_counter() - start, json.loads(printed)["stats"]
        rows.append(
            {
                "Deck": name,
                "astable, ms": milliseconds(seconds),
                "A step tried, ms": f"{1e3 * stats['run_s'] / (stats['steps'] + stats['rejections']):.3f}",
                "astable, MB": f"{megabytes:.0f}",
            }
            | work(stats)
        )
    print_table(rows)


def loading(bench: Bench) -> None:
    rows = []
    for name in ("ladder_10000", "ladder_100000"):
        deck = decks.locate(name, bench.folder)
        elements = astable("check", deck)["stats"]["elements"]
        (seconds,) = bench.median_times([ASTABLE, "check", deck])
        rows.append(
            {
                "Deck": name,
                "`astable check`, ms": milliseconds(seconds),
                "An element, µs": f"{1e6 * seconds / elements:.2f}",
            }
        )
    print_table(rows)


GROUPS = {group.__name__: group for group in (flagship, reference, untuned, large, loading)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("groups", nargs="+", choices=GROUPS)
    parser.add_argument("--seconds", type=float, default=2, help="how long to repeat each deck (default: 2)")
    arguments = parser.parse_args()
    # Children inherit the core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.seconds)
        for group in arguments.groups:
            print(f"### {group}\n")
            GROUPS[group](bench)
        print(f"The times include spawning: `true` takes {milliseconds(bench.median_times(['true'])[0])} ms.")


if __name__ == "__main__":
    main()
