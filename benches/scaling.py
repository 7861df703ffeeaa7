"""Every command on an input, and on ones ten and a hundred times larger, on one core.

    python benches/scaling.py [JOB...]

Python's times are given too if the package is installed. Both call the Rust library once.
"""

import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from importlib import import_module, util
from pathlib import Path
from time import perf_counter
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/peers"))

import numpy as np

from harness.programs import ASTABLE, astable, with_peak_megabytes
from printing import Row, print_table
from timing import one_core

# A job prepares its input, and returns the command's words and the same as a call of the package.
Calls = tuple[str, Callable[[Any], object]]
Job = Callable[[int], Calls]
JOBS: dict[str, tuple[str, int, Job]] = {}


def job(title: str, size: int) -> Callable[[Job], Job]:
    def register(prepare: Job) -> Job:
        JOBS[prepare.__name__] = (title, size, prepare)
        return prepare

    return register


def call(line: str) -> None:
    astable(*line.split())


def ladder(elements: int) -> None:
    rungs = [
        f"r{at} n{at} n{at + 1} {10 + at % 7}\nc{at} n{at + 1} 0 {1 + at % 3}n" for at in range(elements // 2)
    ]
    Path("in.cir").write_text("\n".join(["ladder", "v1 n0 0 pulse(0 1 0 1u)", *rungs, ".tran 1u 20u\n"]))


def sampled(rows: int) -> None:
    call("new rivalry -o in.ron")
    call(f"run in.ron --duration 100 --set run.sample={100 / rows} -o in.h5")


def network(neurons: int, record: str) -> None:
    Path("in.ron").write_text(f"""Model(network: (
        populations: {{ "a": (neuron: "izhikevich", size: {neurons},
            params: {{ "current": "uniform(4, 9)" }}) }},
        projections: [(from: "a", to: "a.v", connect: InDegree(50),
            weight: "uniform(-0.1 mV, 0.1 mV)", delay: "uniform(1 ms, 5 ms)")]),
        record: ["{record}"], run: (duration: "0.1 s", step: "0.2 ms"))""")


@job("`check`, elements of a deck", 2000)
def check_deck(size: int) -> Calls:
    ladder(size)
    return "check in.cir", lambda package: package.load("in.cir").check()


@job("`check`, elements in RON", 2000)
def check_ron(size: int) -> Calls:
    ladder(size)
    call("convert in.cir in.ron")
    return "check in.ron", lambda package: package.load("in.ron").check()


@job("`convert` to a deck, elements", 2000)
def convert(size: int) -> Calls:
    ladder(size)
    return "convert in.cir out.cir", lambda package: package.load("in.cir").save("out.cir")


@job("`run`, elements, all recorded", 1000)
def run_circuit(size: int) -> Calls:
    ladder(size)
    return "run in.cir -o out.h5", lambda package: package.load("in.cir").run().traces.to_dict()


@job("`plot`, elements, all recorded", 1000)
def plot_wide(size: int) -> Calls:
    ladder(size)
    call("run in.cir -o in.h5")
    return "plot in.h5 -o out.svg", lambda package: package.open("in.h5").plot("out.svg")


@job("`run`, neurons of 50 synapses, all recorded", 1000)
def run_network(size: int) -> Calls:
    network(size, "a.v")
    return "run in.ron -o out.h5", lambda package: package.load("in.ron").run(output="out.h5")


@job("`plot`, neurons, all recorded", 1000)
def plot_network(size: int) -> Calls:
    network(size, "a.v")
    call("run in.ron -o in.h5")
    return "plot in.h5 -o out.png", lambda package: package.open("in.h5").plot("out.png")


@job("`plot`, rows", 100_000)
def plot_long(size: int) -> Calls:
    sampled(size)
    return "plot in.h5 -o out.svg", lambda package: package.open("in.h5").plot("out.svg")


@job("`convert` to CSV, rows", 10_000)
def export(size: int) -> Calls:
    sampled(size)
    return "convert in.h5 out.csv", lambda package: package.open("in.h5").save("out.csv")


def scope(rows: int) -> None:
    time = np.linspace(0, rows / 500, rows)
    np.savetxt(
        "in.csv",
        np.c_[time, np.sin(3 * time), np.cos(3 * time)],
        "%.7g",
        ",",
        header="time,left,right",
        comments="",
    )


@job("`measure`, rows of signals", 30_000)
def measure_signals(size: int) -> Calls:
    scope(size)
    return "measure in.csv --left left --right right", lambda package: package.measure(
        "in.csv", left="left", right="right"
    )


@job("`measure`, columns of signals", 100)
def measure_wide(size: int) -> Calls:
    header = ",".join(["time", *(f"cell{at} [mV]" for at in range(size))])
    np.savetxt("in.csv", np.outer(np.arange(100), np.ones(size + 1)), "%g", ",", header=header, comments="")
    return "measure in.csv", lambda package: package.measure("in.csv")


@job("`measure`, reports", 3000)
def measure_reports(size: int) -> Calls:
    durations = np.random.default_rng(0).gamma(4, 0.5, size)
    np.savetxt(
        "in.csv", np.c_[np.arange(size) % 2, durations], "%.4g", ",", header="state,duration", comments=""
    )
    return "measure in.csv", lambda package: package.measure("in.csv")


@job("`compare`, rows of signals", 30_000)
def compare(size: int) -> Calls:
    scope(size)
    call("new rivalry -o in.ron")
    return (
        "compare in.ron in.csv --left left --right right --report out.html",
        lambda package: package.compare("in.ron", "in.csv", left="left", right="right", report="out.html"),
    )


DECAY = 'Model(params: {"k": 1}, equations: "dx/dt = -k * x", initial: {"x": 1}, run: (duration: 1))'


@job("`fit`, rows of a trace", 3000)
def fit(size: int) -> Calls:
    Path("in.ron").write_text(DECAY)
    time = np.linspace(0, 1, size)
    np.savetxt("in.csv", np.c_[time, np.exp(-3 * time)], "%.7g", ",", header="time,x", comments="")
    return "fit in.ron --data in.csv --free k=0.1..9 -o out.ron", lambda package: package.load("in.ron").fit(
        "k=0.1..9", "in.csv"
    )


@job("`sweep`, points", 1000)
def sweep(size: int) -> Calls:
    Path("in.ron").write_text(DECAY)
    return (
        f"sweep in.ron --vary k=1..2:{size} -o out.h5",
        lambda package: package.load("in.ron").sweep(f"k=1..2:{size}").measures,
    )


@job("`sweep`, points with traces", 100)
def sweep_kept(size: int) -> Calls:
    Path("in.ron").write_text(DECAY)
    axis = f"k=1..2:{size}"
    return f"sweep in.ron --vary {axis} --keep-traces -o out.h5", lambda package: package.load(
        "in.ron"
    ).sweep(axis, keep_traces=True)


@job("`merge`, points in 10 shards", 10_000)
def merge(size: int) -> Calls:
    Path("in.ron").write_text(DECAY)
    shards = [f"{index}.h5" for index in range(10)]
    for index, shard in enumerate(shards):
        call(f"sweep in.ron --vary k=1..2:{size} --shard {index}/10 -o {shard}")
    return f"merge {' '.join(shards)} -o out.h5", lambda package: package.merge(shards)


@job("`bifurcate`, equations", 1)
def bifurcate(size: int) -> Calls:
    chain = "".join(f"x{at + 1}' = x{at} - {1 + at / 100} * x{at + 1}\n" for at in range(size))
    Path("in.ode").write_text(f"par p=0\nx0' = p + x0 - x0^3\n{chain}")
    return "bifurcate in.ode --vary p=-1..1 -o out.h5", lambda package: package.load("in.ode").bifurcate(
        "p=-1..1"
    )


@job("`train`, hidden units", 10)
def train(size: int) -> Calls:
    call("new shading -o in.ron")
    return (
        f"train in.ron --set hidden={size} --set train.rate={min(1, 30 / size)} -o out.h5",
        lambda package: package.load("in.ron").train(set={"hidden": size, "train.rate": min(1, 30 / size)}),
    )


@job("`apply`, rows of 122 inputs", 500)
def apply(size: int) -> Calls:
    call("new shading -o in.ron")
    call("train in.ron -o in.h5")
    np.savetxt("in.csv", np.random.default_rng(0).random((size, 122)), "%.4f", ",")
    return "apply in.h5 in.csv -o out.h5", lambda package: package.open("in.h5").apply("in.csv")


def main() -> None:
    package = import_module("astable") if util.find_spec("astable") else None
    rows: list[Row] = []
    for name in sys.argv[1:] or JOBS:
        title, smallest, prepare = JOBS[name]
        row = {"Job": title, "Size": f"{smallest:,}"}
        for factor in (1, 10, 100):
            with tempfile.TemporaryDirectory() as folder, chdir(folder), one_core():
                line, same = prepare(smallest * factor)
                start = perf_counter()
                _, megabytes = with_peak_megabytes([ASTABLE, *line.split()])
                row[f"{factor}x, s"] = f"{perf_counter() - start:.3f}"
                if factor == 100:
                    row["100x, MB"] = f"{megabytes:.0f}"
                if factor == 100 and package:
                    start = perf_counter()
                    same(package)
                    row["100x in Python, s"] = f"{perf_counter() - start:.3f}"
        rows.append(row)
        print(*row.values(), file=sys.stderr)
    print_table(rows)


if __name__ == "__main__":
    main()
