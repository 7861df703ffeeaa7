"""Runs network models, and reads and compares their spikes."""

import json
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .decks import ROOT
from .programs import astable

BENCHMARKS = ROOT / "models/benchmarks"
MODELS = ROOT / "tests/networks"

# Pairs of step and neuron, in order.
Spikes = list[tuple[int, int]]


@dataclass
class Outcome:
    spikes: dict[str, Spikes]
    traces: dict[str, NDArray[np.float64]]
    # For each `Weights` measure, the weight by source and target.
    weights: dict[str, dict[tuple[int, int], float]]


def rows(table: Iterable[Iterable[float]]) -> str:
    """A table of numbers in RON, with all their digits."""
    return json.dumps([list(row) for row in table], default=lambda number: number.item())


def on_steps(times: ArrayLike, neurons: ArrayLike, step: float) -> Spikes:
    """Spikes by step, given times that are whole numbers of steps."""
    steps = np.asarray(times, dtype=float) / step
    np.testing.assert_allclose(steps, np.rint(steps), rtol=0, atol=1e-6)
    return sorted(zip(np.rint(steps).astype(int).tolist(), np.asarray(neurons).tolist(), strict=True))


def read_spikes(path: Path, step: float) -> dict[str, Spikes]:
    with h5py.File(path) as file:
        return {
            name: on_steps(group["timestamps"][()] * 1e-3, group["node_ids"][()], step)
            for name, group in file.get("spikes", {}).items()
        }


def run_network(network: str, record: Iterable[str], steps: int, step: float, measures: str = "") -> Outcome:
    """astable's result for the fields of a `network` block."""
    with tempfile.TemporaryDirectory() as folder:
        model, output = Path(folder, "model.ron"), Path(folder, "out.h5")
        model.write_text(
            f"Model(network: ({network}), measures: {{ {measures} }}, record: {json.dumps(list(record))},"
            f" run: (duration: {steps * step:.12f}, step: {step:.12f}))"
        )
        astable("run", model, "-o", output)
        with h5py.File(output) as file:
            traces = {name: data[()] for name, data in file["traces"].items()}
            weights = {
                name: {
                    (int(source), int(target)): float(weight)
                    for source, target, weight in zip(
                        group["source"][()], group["target"][()], group["weight"][()], strict=True
                    )
                }
                for name, group in file.get("measures", {}).items()
            }
        return Outcome(read_spikes(output, step), traces, weights)


def assert_same_spikes(found: Spikes, wanted: Spikes, at_least: int) -> None:
    """Names the earliest difference, since all later ones may follow from it."""
    if differing := set(found) ^ set(wanted):
        step, neuron = first = min(differing)
        kind = "an extra" if first in found else "a missing"
        raise AssertionError(
            f"first {kind} spike of neuron {neuron} at step {step}; {len(found)} spikes for {len(wanted)}"
        )
    assert len(found) == len(wanted), "a spike is repeated"
    assert len(wanted) >= at_least, f"{len(wanted)} spikes are too few to tell"
