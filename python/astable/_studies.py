"""The studies that take more than one model, or data."""

import os
from collections.abc import Iterable, Mapping
from typing import Literal, Unpack

from . import _native
from ._arguments import PathLike, Reading, Value, options, word, words
from ._errors import InputError
from ._model import Model, subject
from ._report import Report
from ._result import Result, perform


def compare(
    a: Model | PathLike,
    b: Model | PathLike | None = None,
    *,
    map: Mapping[str, str] | None = None,
    rescale: bool | Literal["time", "amplitude"] = False,
    shift: Value | None = None,
    pair: tuple[str, str] | None = None,
    tolerance: float | None = None,
    report: PathLike | None = None,
    seed: int | None = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Report:
    """Sets two models, results or tables side by side; or, given one comparison file, tests its claims.

    The arguments are the flags of `astable compare`. `report` is a web page to write.
    """
    shared = options(None, seed, threads)
    if b is None:
        if (
            isinstance(a, Model | Result)
            or map
            or rescale
            or pair
            or reading
            or (shift, tolerance) != (None, None)
        ):
            raise InputError("a comparison needs two sides, or else a comparison file by itself")
        return Report(_native.test_claims(a, report, shared))
    if rescale not in (False, True, "time", "amplitude"):
        raise InputError(f"`rescale` is True, `time` or `amplitude`, not `{rescale}`")
    settings = {
        "map": list((map or {}).items()),
        "rescale_time": rescale in (True, "time"),
        "rescale_amplitude": rescale in (True, "amplitude"),
        "shift": None if shift is None else word(shift),
        "pair": pair and words(pair),
        "tolerance": tolerance,
        "report": report and os.fspath(report),
    }
    return Report(_native.compare(subject(a, reading), subject(b, reading), settings, shared))


def measure(
    data: Model | PathLike,
    *,
    seed: int | None = None,
    output: PathLike | None = None,
    plot: PathLike | None = None,
    **reading: Unpack[Reading],
) -> Report:
    """Takes the measures of a model, a result or a table, with fits to durations. `output` is a .csv file."""
    return Report(_native.measure(subject(data, reading), options(output, seed, plot=plot)))


def merge(
    shards: Iterable[PathLike], *, output: PathLike | None = None, threads: int | None = None
) -> Result:
    """Joins the shards of a sweep, as files or results."""
    # The list keeps results, and so their files, alive.
    given = [shards] if isinstance(shards, str | os.PathLike) else list(shards)
    paths = [os.fspath(shard) for shard in given]
    return perform(lambda path: _native.merge(paths, options(path, None, threads)), output, is_sweep=True)
