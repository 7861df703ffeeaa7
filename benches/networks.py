"""astable beside Brian2 (C++ standalone), ANNarchy and NEST, on the networks of benches/peers/common.py.

    benches/peers/install
    python benches/networks.py prepare
    python benches/networks.py loop sizes process threads rates million

prepare  Compiles each peer's model at each size into the cache, which every group but `process` reuses.
loop     Time of the simulation loop on one thread, with firing rates and peak memory.
sizes    The same at a fifth and at five times the size.
process  Time from a cold start to the exit, compiling included, for one simulated second.
threads  astable on one thread and on two.
rates    Mean firing rates over several seeds, beside Brian2's.
million  astable on 1.25 million neurons and 100 million synapses.

The environment variables ASTABLE, PEERS and PEER_CACHE name the binary, the peers' installation and the
cache. By default they are target/release/astable, target/peers and target/peer-cache.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/peers"))
sys.path.insert(0, str(Path(__file__).resolve().parent / "peers"))

from common import Report, step_ms
from harness.decks import ROOT
from harness.programs import ASTABLE, PATIENCE_S, Command, ProgramError, execute, with_peak_megabytes
from printing import Row, print_table
from timing import one_core

PYTHON = Path(os.environ.get("PEERS", ROOT / "target/peers")).absolute() / "bin/python"
CACHE = Path(os.environ.get("PEER_CACHE", ROOT / "target/peer-cache")).absolute()
PROGRAMS = ROOT / "benches/peers"

COMPILED_PEERS = ("Brian2", "ANNarchy")
MOST_REPEATS = 3
SCALES = (0.2, 1, 5)
# The usual size, and for each scale the simulated seconds that keep the faster peer's loop near one second.
MODELS = {
    "cuba": (4000, (40, 10, 2)),
    "coba": (4000, (40, 10, 2)),
    "cobahh": (4000, (2, 0.5, 0.1)),
    "brunel": (12500, (1, 0.25, 0.1)),
    "stdp": (100, (25, 10, 3)),
    "rate": (1000, (30, 1.5, 0.06)),
    "adex": (5000, (10, 2, 0.5)),
}

Name = TypeVar("Name")


@dataclass(frozen=True)
class Case:
    model: str
    size: int
    duration: float
    seed: int = 1

    @classmethod
    def of(cls, model: str, scale: float = 1) -> "Case":
        size, durations = MODELS[model]
        return cls(model, round(size * scale), durations[SCALES.index(scale)])

    def row(self) -> Row:
        return {"Model": self.model, "n": f"{self.size:,}", "Simulated, s": f"{self.duration:g}"}

    def peer_command(self, peer: str, cache: Path = CACHE) -> Command:
        name = peer.lower()
        folder = cache / name / f"{self.model}-{self.size}"
        settings = [f"--size={self.size}", f"--duration={self.duration}", f"--seed={self.seed}"]
        return [PYTHON, PROGRAMS / f"run_{name}.py", self.model, *settings, "--folder", folder]

    def peer_report(self, peer: str) -> Report:
        return Report(**json.loads(execute(self.peer_command(peer)).stdout.splitlines()[-1]))


@dataclass
class AstableReport(Report):
    build_seconds: float


@dataclass
class Bench:
    folder: Path
    models: list[str]
    # No further round of a row is started after this long.
    seconds: float
    seeds: int

    def cases(self, *scales: float) -> list[Case]:
        return [Case.of(model, scale) for model in self.models for scale in scales]

    def astable_command(self, case: Case, threads: int = 1) -> Command:
        model = ROOT / f"models/benchmarks/{case.model}.ron"
        settings = [f"--set=n={case.size}", f"--duration={case.duration}", f"--seed={case.seed}"]
        return [
            ASTABLE,
            "run",
            model,
            *settings,
            f"--threads={threads}",
            "-o",
            self.folder / "out.h5",
            "--json",
        ]

    def astable_report(self, case: Case, threads: int = 1) -> AstableReport:
        printed, megabytes = with_peak_megabytes(self.astable_command(case, threads))
        answer = json.loads(printed)
        stats, rate = answer["stats"], answer["measures"]["rate"]["mean"]
        return AstableReport(stats["run_s"], rate, stats["synapses"], megabytes, stats["build_s"])

    def best(self, runs: dict[Name, Callable[[], Report]]) -> dict[Name, Report]:
        """The programs take turns, equally often, so that a change in the machine's load meets them alike."""
        end = time.perf_counter() + self.seconds
        rounds: list[dict[Name, Report]] = []
        while not rounds or (len(rounds) < MOST_REPEATS and time.perf_counter() < end):
            rounds.append({name: run() for name, run in runs.items()})
        return {name: min((each[name] for each in rounds), key=lambda run: run.loop_seconds) for name in runs}

    def race(self, case: Case) -> dict[str, Report]:
        peers = {peer: partial(case.peer_report, peer) for peer in COMPILED_PEERS}
        return self.best({"astable": partial(self.astable_report, case), **peers})


def wall_time(command: Command, limit: float = PATIENCE_S) -> float | None:
    """Seconds from spawn to exit, or nothing if the command had to be stopped at the limit."""
    start = time.perf_counter()
    # A group of its own lets the compilers that it has started be stopped with it.
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, process_group=0
    ) as child:
        try:
            _, errors = child.communicate(timeout=limit)
        except subprocess.TimeoutExpired:
            return None
        finally:
            if child.returncode is None:
                os.killpg(child.pid, signal.SIGKILL)
    if child.returncode != 0:
        words = " ".join(map(str, command))
        raise ProgramError(f"`{words}` ended with {child.returncode}:\n{errors.decode()[-1200:]}")
    return time.perf_counter() - start


def loop_times(case: Case, reports: dict[str, Report]) -> Row:
    lead = min(reports[peer].loop_seconds for peer in COMPILED_PEERS) / reports["astable"].loop_seconds
    times = {f"{program}, s": f"{report.loop_seconds:.3f}" for program, report in reports.items()}
    return case.row() | times | {"Ratio": f"{lead:.2f}"}


def rates_and_memory(case: Case, reports: dict[str, Report]) -> Row:
    row = case.row() | {"Synapses": f"{reports['astable'].synapses:,}"}
    row |= {f"{program} rate": f"{report.rate:.3g}" for program, report in reports.items()}
    return row | {f"{program}, MB": f"{report.peak_megabytes:.0f}" for program, report in reports.items()}


def print_races(bench: Bench, *scales: float) -> dict[Case, dict[str, Report]]:
    races = {case: bench.race(case) for case in bench.cases(*scales)}
    for row in (loop_times, rates_and_memory):
        print_table([row(case, reports) for case, reports in races.items()])
    return races


def prepare(bench: Bench) -> None:
    for scale in sorted(SCALES, key=lambda scale: scale != 1):
        for case in bench.cases(scale):
            for peer in COMPILED_PEERS:
                execute([*case.peer_command(peer), "--prepare"])
            print(f"{case.model} at n = {case.size} is compiled", flush=True)


@one_core()
def loop(bench: Bench) -> None:
    print_races(bench, 1)


@one_core()
def sizes(bench: Bench) -> None:
    rows = []
    for case, reports in print_races(bench, SCALES[0], SCALES[-1]).items():
        if case.model == "rate":
            matrix = 8 * case.size**2
            gigabytes = matrix * round(1e3 * case.duration / step_ms(case.model)) / 1e9
            speeds = {f"{name}, GB/s": f"{gigabytes / run.loop_seconds:.1f}" for name, run in reports.items()}
            rows.append(case.row() | {"Matrix, MB": f"{matrix / 1e6:g}"} | speeds)
    if rows:
        print_table(rows)
        bandwidth = float(execute([PYTHON, PROGRAMS / "bandwidth.py"]).stdout)
        print(f"One thread reads memory at {bandwidth:.1f} GB/s.\n")


@one_core()
def process(bench: Bench) -> None:
    rows = []
    for case in (replace(case, duration=1) for case in bench.cases(1)):
        ours = wall_time(bench.astable_command(case)) or PATIENCE_S
        row = case.row() | {"astable, s": f"{ours:.3f}"}
        quickest = float(PATIENCE_S)
        for peer in ("Brian2", "NEST", "ANNarchy"):
            if (peer, case.model) == ("NEST", "adex"):
                row[f"{peer}, s"] = "-"
                continue
            with tempfile.TemporaryDirectory(dir=bench.folder) as empty:
                seconds = wall_time(case.peer_command(peer, Path(empty)), quickest)
            row[f"{peer}, s"] = f"over {quickest:.1f}" if seconds is None else f"{seconds:.1f}"
            quickest = min(quickest, seconds or quickest)
        rows.append(row | {"Ratio": f"{quickest / ours:.1f}"})
    print_table(rows)
    print("Each program runs once, and a peer is stopped when it has taken longer than another.\n")


def threads(bench: Bench) -> None:
    rows = []
    for case in bench.cases(1):
        reports = bench.best({count: partial(bench.astable_report, case, count) for count in (1, 2)})
        one, two = (report.loop_seconds for report in reports.values())
        rows.append(
            case.row() | {"One, s": f"{one:.3f}", "Two, s": f"{two:.3f}", "Ratio": f"{one / two:.2f}"}
        )
    print_table(rows)


def rates(bench: Bench) -> None:
    rows = []
    for case in bench.cases(1):
        trials = [replace(case, seed=seed) for seed in range(1, bench.seeds + 1)]
        found = {
            "astable": [bench.astable_report(trial).rate for trial in trials],
            "Brian2": [trial.peer_report("Brian2").rate for trial in trials],
        }
        ours, theirs = map(statistics.fmean, found.values())
        spreads = {
            name: f"{statistics.fmean(own):.3g} ({min(own):.3g} to {max(own):.3g})"
            for name, own in found.items()
        }
        rows.append(case.row() | spreads | {"Difference": f"{ours / theirs - 1:+.1%}"})
    print_table(rows)
    print(f"Means and ranges over {bench.seeds} seeds, in Hz; for `rate`, of the absolute output.\n")


@one_core()
def million(bench: Bench) -> None:
    case = Case("cuba", 1_250_000, 0.1)
    report = bench.astable_report(case)
    row = {
        "Synapses": f"{report.synapses:,}",
        "Build, s": f"{report.build_seconds:.2f}",
        "Loop, s": f"{report.loop_seconds:.2f}",
        "Rate": f"{report.rate:.3g}",
        "MB": f"{report.peak_megabytes:.0f}",
    }
    print_table([case.row() | row])


GROUPS: dict[str, Callable[[Bench], None]] = {
    group.__name__: group for group in (prepare, loop, sizes, process, threads, rates, million)
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("groups", nargs="+", choices=GROUPS)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument(
        "--seconds", type=float, default=10, help="how long to go on repeating a row (default: 10)"
    )
    parser.add_argument(
        "--seeds", type=int, choices=range(1, 101), default=4, metavar="N", help="for `rates` (default: 4)"
    )
    arguments = parser.parse_args()
    if not PYTHON.exists() and set(arguments.groups) - {"threads", "million"}:
        parser.error(f"{PYTHON} does not exist: run benches/peers/install, or set PEERS")
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.models, arguments.seconds, arguments.seeds)
        for group in arguments.groups:
            print(f"### {group}\n", flush=True)
            GROUPS[group](bench)


if __name__ == "__main__":
    main()
