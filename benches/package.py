"""What a run and a sweep cost through Python, beside the command. Needs the package installed.

python benches/package.py
"""

import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/peers"))

import astable
from harness.decks import FLAGSHIP, ROOT
from harness.programs import ASTABLE
from printing import Row, print_table
from timing import wall_time

RUNS = 1000


def seconds(job: Callable[[], object]) -> float:
    start = perf_counter()
    job()
    return perf_counter() - start


def loop(traces: bool) -> Row:
    """The overhead is all the time that the library does not count as its own."""
    model, inside, start = astable.load(FLAGSHIP), 0.0, perf_counter()
    for index in range(RUNS):
        result = model.run(set={"rf": 1e3 + index}, traces=traces)
        assert result.measures["dominance"]["period"] > 2
        inside += result.stats["build_s"] + result.stats["run_s"]
    whole = perf_counter() - start
    return {
        f"{RUNS:,} runs": "with traces" if traces else "measures only",
        "A run, ms": f"{1e3 * whole / RUNS:.3f}",
        "Overhead, ms": f"{1e3 * (whole - inside) / RUNS:.3f}",
    }


def main() -> None:
    network, axis = ROOT / "models/benchmarks/cuba.ron", "rf=1k..400k:1000"
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "out.h5")
        jobs: dict[str, tuple[list[str | Path], Callable[..., astable.Result]]] = {
            "A run of `astable.ron`": (
                ["run", FLAGSHIP],
                lambda **flags: astable.load(FLAGSHIP).run(**flags),
            ),
            "10 s of `cuba.ron`": (
                ["run", network, "--duration=10"],
                lambda **flags: astable.load(network).run(duration=10, **flags),
            ),
            "A sweep of 1,000 points": (
                ["sweep", FLAGSHIP, "--vary", axis],
                lambda **flags: astable.load(FLAGSHIP).sweep(axis, **flags),
            ),
        }
        rows: list[Row] = []
        for name, (arguments, job) in jobs.items():
            command = [ASTABLE, *arguments, "--threads=1", "-o", output]
            pairs = [(wall_time(command), seconds(partial(job, threads=1, output=output))) for _ in range(15)]
            times = [statistics.median(times) for times in zip(*pairs, strict=True)]
            rows.append(
                {"Job": name, "Command, ms": f"{1e3 * times[0]:.1f}", "Python, ms": f"{1e3 * times[1]:.1f}"}
            )
    print_table(rows)
    print_table([loop(traces=True), loop(traces=False)])


if __name__ == "__main__":
    main()
