"""Runs one benchmark network in a peer, on one thread, and prints its report as the last line, in JSON.

Every model has a step of 0.1 ms (1 ms for `rate`), uses 64-bit floats and records all spikes.

cuba    Brette et al. 2007, no. 2: 80% excitatory, connection probability 80 / n, a delay of one step.
coba    Their no. 1, with a steady 200 pA in place of the stimulus at the start.
cobahh  Their no. 3, with Traub-Miles channels.
brunel  Brunel 2000, model A: g = 5, input at twice the threshold rate, 1000 + 250 synapses a neuron.
stdp    1000 Poisson inputs at 15 Hz onto n cells, with additive all-pairs plasticity (Song et al. 2000).
rate    10 ms dx/dt = -x + W tanh(x), with W dense and Gaussian of gain 1.5. Its rate is mean |tanh x|.
adex    Adaptive exponential neurons with conductances and a steady drive: probability 100 / n, delay 1 ms.
"""

import argparse
import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass
class Job:
    model: str
    size: int
    # In simulated seconds.
    duration: float
    seed: int
    # Where compiled code is kept, and reused if it is there.
    folder: Path
    # Whether to stop once the model is compiled.
    prepare: bool

    @classmethod
    def from_arguments(cls, models: Iterable[str]) -> "Job":
        parser = argparse.ArgumentParser(
            description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        parser.add_argument("model", choices=list(models))
        parser.add_argument("--size", type=int, required=True)
        parser.add_argument("--duration", type=float, default=1.0, help="in simulated seconds (default: 1)")
        parser.add_argument("--seed", type=int, default=1)
        parser.add_argument("--folder", type=Path, required=True, help="for compiled code")
        parser.add_argument("--prepare", action="store_true", help="only compile")
        job = cls(**vars(parser.parse_args()))
        job.folder = job.folder.absolute()
        return job

    def spike_rate(self, spikes: float) -> float:
        return spikes / self.size / self.duration


@dataclass
class Report:
    loop_seconds: float
    rate: float
    synapses: int
    peak_megabytes: float

    def print(self) -> None:
        print(json.dumps(asdict(self)), flush=True)


def excitatory_count(size: int) -> int:
    return size * 4 // 5


def step_ms(model: str) -> float:
    return 1.0 if model == "rate" else 0.1


def peak_megabytes(status: Path = Path("/proc/self/status")) -> float:
    """From the status file of a process. `getrusage` would start out with the peak of its parent."""
    return int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0]) * 1024 / 1e6
