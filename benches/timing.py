"""Whole-process times."""

import os
import shutil
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.programs import Command, ProgramError

FEWEST_REPEATS = 3
MOST_REPEATS = 201


@contextmanager
def one_core() -> Iterator[None]:
    """Children inherit it."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def wall_time(command: Command) -> float:
    """Seconds from spawn to exit. `posix_spawn` does not copy Python's memory map, as a fork would."""
    words = [str(word) for word in command]
    program = shutil.which(words[0]) or words[0]
    environment = dict(os.environb)
    with Path(os.devnull).open("r+b") as nowhere:
        silence = [(os.POSIX_SPAWN_DUP2, nowhere.fileno(), stream) for stream in range(3)]
        start = time.perf_counter()
        _, status = os.waitpid(os.posix_spawn(program, words, environment, file_actions=silence), 0)
        elapsed = time.perf_counter() - start
    if status != 0:
        raise ProgramError(f"`{' '.join(words)}` ended with {os.waitstatus_to_exitcode(status)}")
    return elapsed


def median_times(commands: Sequence[Command], seconds: float, folder: Path) -> list[float]:
    """The commands take turns, so that a change in the machine's load meets them alike."""
    times: list[list[float]] = [[] for _ in commands]
    end = time.perf_counter() + seconds
    for repeat in range(MOST_REPEATS):
        if repeat >= FEWEST_REPEATS and time.perf_counter() > end:
            break
        for command, own in zip(commands, times, strict=True):
            for output in folder.glob("out*"):
                output.unlink()
            own.append(wall_time(command))
    return [statistics.median(own) for own in times]
