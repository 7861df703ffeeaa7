"""A stored result."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from . import _native, _scratch
from ._arguments import PathLike, options
from ._arrays import Arrays, Stored
from ._errors import InputError
from ._group import Group
from ._report import Report


class Result(Arrays):
    """What a run, a sweep, a bifurcation diagram or a training has stored. It draws itself in a notebook."""

    def __init__(
        self, stored: Stored | None, report: Report | None = None, is_sweep: bool | None = None
    ) -> None:
        super().__init__(stored)
        self._report, self._is_sweep = self._header if report is None else report, is_sweep

    @cached_property
    def _header(self) -> Report:
        return Report(self._file().report())

    @property
    def path(self) -> Path:
        """Its file, which goes with this object unless the study was given an `output`; see `save`."""
        return Path(self._storage().path)

    @property
    def status(self) -> str:
        """complete, incomplete (some points of a sweep failed), failed or interrupted."""
        return str(self._report["status"])

    @property
    def seed(self) -> int:
        return int(self._header["seed"])

    @property
    def notes(self) -> list[str]:
        """What you should know about how it came about."""
        return list(self._report["notes"])

    @property
    def stats(self) -> dict[str, Any]:
        """Times and counts of work. A file does not keep them."""
        return dict(self._report.get("stats", {}))

    @cached_property
    def measures(self) -> dict[str, dict[str, Any]]:
        """The fields of each measure in SI units, or None. Those of a sweep are arrays, with NaN for None."""
        if not ("sweep" in self.groups if self._is_sweep is None else self._is_sweep):
            return dict(self._report.get("measures", {}))
        measures: dict[str, dict[str, Any]] = {}
        for grid in (self.group(name) for name in self.groups if name == "sweep"):
            for name, values in grid.to_dict().items():
                measure, _, field = (
                    name.partition(".") if name.startswith(("op.", "point.")) else name.rpartition(".")
                )
                if measure != "point" and grid.dims[name] != (name,):
                    measures.setdefault(measure, {})[field] = values
        return measures

    @property
    def transitions(self) -> list[dict[str, Any]]:
        """The changes of regime in a sweep."""
        return list(self._report.get("transitions", []))

    @property
    def points(self) -> list[dict[str, Any]]:
        """The bifurcations of a diagram, each with its `kind` and `value`."""
        return list(self._report.get("points", []))

    @cached_property
    def sweep(self) -> Group:
        """The axes of a sweep, and each field over them, such as `dominance.period`."""
        return self.group("sweep")

    @property
    def branches(self) -> list[Group]:
        """Those of a bifurcation diagram."""
        return list(self._section("branches").values())

    def point(self, *indices: int) -> Arrays:
        """What a sweep has kept of one point, given its place on each axis."""
        grid = self.sweep
        axes = [grid[name] for name in grid if grid.dims[name] == (name,)]
        if len(indices) != len(axes):
            raise InputError(f"this sweep has {len(axes)} axes, so a point has as many indices")
        number = 0
        for index, axis in zip(indices, axes, strict=True):
            number = number * len(axis) + range(len(axis))[index]
        kept = Arrays(self._stored, int(axes[0][number]) if self._header["shard"] else number)
        if not kept.groups:
            raise InputError("nothing was kept of this point; sweep with keep_traces=True")
        return kept

    def apply(
        self, inputs: PathLike, *, pixels_per_degree: float | None = None, output: PathLike | None = None
    ) -> Result:
        """Gives the trained network a table or a .png. Its answer is among the `probes`."""
        self._file()
        return perform(
            lambda path: _native.apply(self.path, inputs, pixels_per_degree, options(path)),
            output,
        )

    def __fspath__(self) -> str:
        self._file()
        return self._storage().path

    def __repr__(self) -> str:
        is_scratch = self._stored is not None and self._stored.is_scratch
        return repr(self._report).replace(f"wrote {self.path}" if is_scratch else "\0", "").rstrip()


def perform(
    study: Callable[[str], _native.Report | None], output: PathLike | None, is_sweep: bool = False
) -> Result:
    """Has a study store its result. An error or an interruption is given what was done, as its `result`."""
    path = _scratch.new_path() if output is None else os.fspath(output)
    try:
        report = study(path)
    except BaseException as error:
        if (partial := vars(error).pop("partial", None)) is not None:
            vars(error)["result"] = Result(Stored(str(partial), output is None))
        raise
    result = Result(Stored(path, output is None), None if report is None else Report(report), is_sweep)
    if is_sweep and (failures := result._report["failures"]):
        warnings.warn(f"{result.stats['failed']} of the points failed, the first {failures[0]}", stacklevel=3)
    return result


def open(path: PathLike) -> Result:
    """Opens a result file."""
    return path if isinstance(path, Result) else Result(Stored(os.fspath(path), False))
