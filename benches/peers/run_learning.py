"""Times a peer's training loop on random examples of the right sizes, and prints the seconds.

python run_learning.py numba          the appendix's rule on 122-27-24, in single precision with fastmath
python run_learning.py torch HIDDEN BATCH PRESENTATIONS     Adam on 366-HIDDEN-HIDDEN-120
"""

import sys
import time

import numba
import numpy as np
import torch
from numpy.typing import NDArray

Array = NDArray[np.float32]
ZERO, ONE = np.float32(0), np.float32(1)
SMOOTHING, MARGIN, KEPT = np.float32(0.9), np.float32(0.1), np.float32(1 - 3e-5)


@numba.njit(fastmath=True, inline="always")
def respond(weights: Array, below: Array, activity: Array) -> None:
    for unit in range(weights.shape[0]):
        total = ZERO
        for source in range(weights.shape[1]):
            total += weights[unit, source] * below[source]
        activity[unit] = ONE / (ONE + np.exp(-total))


@numba.njit(fastmath=True, inline="always")
def update(weights: Array, changes: Array, errors: Array, below: Array) -> None:
    for unit in range(weights.shape[0]):
        error = (ONE - SMOOTHING) * errors[unit]
        for source in range(weights.shape[1]):
            changes[unit, source] = SMOOTHING * changes[unit, source] + error * below[source]
            weights[unit, source] = KEPT * weights[unit, source] + changes[unit, source]


@numba.njit(fastmath=True)
def present(first: Array, second: Array, inputs: Array, targets: Array, order: NDArray[np.int64]) -> None:
    """The last input and the last hidden unit are always one."""
    first_changes, second_changes = np.zeros_like(first), np.zeros_like(second)
    hidden, outputs = np.ones(28, np.float32), np.zeros(24, np.float32)
    hidden_errors, errors = np.zeros(28, np.float32), np.zeros(24, np.float32)
    for example in order:
        respond(first, inputs[example], hidden)
        respond(second, hidden, outputs)
        hidden_errors[:] = 0
        for unit in range(24):
            miss = targets[example, unit] - outputs[unit]
            errors[unit] = miss * outputs[unit] * (ONE - outputs[unit]) if abs(miss) > MARGIN else ZERO
            for source in range(28):
                hidden_errors[source] += errors[unit] * second[unit, source]
        for unit in range(27):
            hidden_errors[unit] *= hidden[unit] * (ONE - hidden[unit])
        update(second, second_changes, errors, hidden)
        update(first, first_changes, hidden_errors, inputs[example])


def time_numba() -> float:
    random = np.random.default_rng(0)
    inputs, targets = (random.random((2000, size), np.float32) for size in (123, 24))
    inputs[:, -1] = 1
    order, times = np.concatenate([random.permutation(2000) for _ in range(20)]), []
    for _ in range(10):
        weights = [random.uniform(-0.05, 0.05, shape).astype(np.float32) for shape in ((27, 123), (24, 28))]
        start = time.perf_counter()
        present(weights[0], weights[1], inputs, targets, order)
        times.append(time.perf_counter() - start)
    return min(times)


def time_torch(hidden: int, batch: int, presentations: int) -> float:
    torch.set_num_threads(1)
    linear, rectified = torch.nn.Linear, torch.nn.ReLU
    network = torch.nn.Sequential(
        linear(366, hidden), rectified(), linear(hidden, hidden), rectified(), linear(hidden, 120)
    )
    optimiser = torch.optim.Adam(network.parameters(), 0.003, fused=True)
    inputs, targets = torch.rand(presentations, 366), torch.rand(presentations, 120)
    times = []
    for _ in range(3):
        start = time.perf_counter()
        for chosen in torch.randperm(presentations).split(batch):
            optimiser.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(
                network(inputs[chosen]), targets[chosen]
            ).backward()
            optimiser.step()
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    print(time_numba() if sys.argv[1] == "numba" else time_torch(*map(int, sys.argv[2:])))
