"""A stored result."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native, _scratch
from ._arguments import PathLike, words
from ._errors import FileError, InputError
from ._group import Group
from ._report import Report

if TYPE_CHECKING:
    import xarray
    from numpy.typing import NDArray


class _Stored:
    """A file as it was when it was written or opened."""

    def __init__(self, path: str, is_scratch: bool) -> None:
        self.path, self.is_scratch = path if is_scratch else str(Path(path).absolute()), is_scratch
        self._stamp = None if is_scratch else self._look()
        if is_scratch:
            _scratch.tie(self, path)

    def _look(self) -> tuple[int, int, int] | None:
        try:
            status = Path(self.path).stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns

    @cached_property
    def _file(self) -> _native.File:
        return _native.File(self.path)

    def file(self) -> _native.File:
        if not self.is_scratch and self._look() != self._stamp:
            raise FileError(f"{self.path} has been replaced or removed since this result was made")
        return self._file


class Result:
    """What a run, a sweep, a bifurcation diagram or a training has stored. It draws itself in a notebook."""

    def __init__(
        self,
        stored: _Stored | None,
        report: _native.Report | None,
        is_sweep: bool | None = None,
        point: int | None = None,
    ) -> None:
        self._stored, self._is_sweep, self._point = stored, is_sweep, point
        self._report = Report(report or self._file().report())

    def _storage(self) -> _Stored:
        if self._stored is None:
            raise InputError("this run was made with traces=False, so it has only its measures")
        return self._stored

    def _file(self) -> _native.File:
        file = self._storage().file()
        return file if self._point is None else file.at(self._point)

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
    def groups(self) -> list[str]:
        """The names that `group` takes, such as traces, ac_2, spikes/cortex or measures/dominance."""
        return self._file().groups()

    def group(self, name: str | None = None) -> Group:
        """A group of arrays; by default the traces, or else the first."""
        if name is None:
            name = "traces" if "traces" in self.groups or not self.groups else self.groups[0]
        if name not in self.groups:
            raise InputError(f"this result has no `{name}`; it has {', '.join(self.groups) or 'no arrays'}")
        return Group(self._file, name)

    def _section(self, section: str) -> dict[str, Group]:
        return {
            name.partition("/")[2]: self.group(name) for name in self.groups if name.startswith(f"{section}/")
        }

    @cached_property
    def traces(self) -> Group:
        """`time` and the recorded signals. A variable of many neurons is (time, neuron)."""
        return self.group("traces")

    @cached_property
    def sweep(self) -> Group:
        """The axes of a sweep, and each field over them, such as `dominance.period`."""
        return self.group("sweep")

    @property
    def spikes(self) -> dict[str, Group]:
        """For each population, the `time` in seconds and the `neuron` of each spike."""
        return self._section("spikes")

    @property
    def branches(self) -> list[Group]:
        """Those of a bifurcation diagram."""
        return list(self._section("branches").values())

    @property
    def weights(self) -> dict[str, Group]:
        """The layers of a trained network."""
        return self._section("weights")

    @property
    def probes(self) -> dict[str, Group]:
        """What probes of a trained network found, or what it answered."""
        return self._section("probes")

    def __getitem__(self, name: str) -> NDArray[Any]:
        """An array of the default group, such as `v(a)` or `dominance.period`."""
        return self.group()[name]

    __iter__ = None

    def to_xarray(self, group: str | None = None) -> xarray.Dataset:
        """A group as a dataset with units; by default the traces, or else the first."""
        return self.group(group).to_xarray()

    def point(self, *indices: int) -> Result:
        """What a sweep has kept of one point, given its place on each axis."""
        grid = self.sweep
        axes = [grid[name] for name in grid if grid.dims[name] == (name,)]
        if len(indices) != len(axes):
            raise InputError(f"this sweep has {len(axes)} axes, so a point has as many indices")
        number = 0
        for index, axis in zip(indices, axes, strict=True):
            number = number * len(axis) + range(len(axis))[index]
        kept = Result(self._stored, None, False, int(axes[0][number]) if self._header["shard"] else number)
        if not kept.groups:
            raise InputError("nothing was kept of this point; sweep with keep_traces=True")
        return kept

    def plot(
        self, path: PathLike, signals: str | Iterable[str] = (), *, phase: Sequence[str] | None = None
    ) -> Path:
        """Draws it as .svg or .png: all that matters, some `signals`, or the `phase` plane of two."""
        return self._file().plot(path, words(signals), phase)[0]

    def save(self, path: PathLike) -> list[Path]:
        """Copies it as .h5, or exports it as .csv or .raw. Returns the files written."""
        return self._file().export(path)

    def apply(
        self, inputs: PathLike, *, pixels_per_degree: float | None = None, output: PathLike | None = None
    ) -> Result:
        """Gives the trained network a table or a .png. Its answer is among the `probes`."""
        self._file()
        return perform(
            lambda path: _native.apply(self.path, inputs, pixels_per_degree, (path, None, None, None, False)),
            output,
        )

    def __fspath__(self) -> str:
        self._file()
        return self._storage().path

    def __repr__(self) -> str:
        is_scratch = self._stored is not None and self._stored.is_scratch
        return repr(self._report).replace(f"wrote {self.path}" if is_scratch else "\0", "").rstrip()

    def _repr_svg_(self) -> str | None:
        try:
            return self._file().svg()
        except InputError:
            return None

    def __reduce__(self) -> tuple[Any, ...]:
        """A file with no name goes with this process, so a pickle holds its content."""
        content = Path(self).read_bytes() if self._storage().is_scratch else None
        return _restore, (os.fspath(self), content, self._point)


def _restore(path: str, content: bytes | None, point: int | None) -> Result:
    if content is not None:
        path = _scratch.new_path()
        Path(path).write_bytes(content)
    return Result(_Stored(path, content is not None), None, point=point)


def perform(
    study: Callable[[str], _native.Report | None], output: PathLike | None, is_sweep: bool = False
) -> Result:
    """Has a study store its result. An error or an interruption is given what was done, as its `result`."""
    path = _scratch.new_path() if output is None else os.fspath(output)
    try:
        report = study(path)
    except BaseException as error:
        if (partial := vars(error).pop("partial", None)) is not None:
            vars(error)["result"] = Result(_Stored(str(partial), output is None), None)
        raise
    result = Result(_Stored(path, output is None), report, is_sweep)
    if is_sweep and (failures := result._report["failures"]):
        warnings.warn(f"{result.stats['failed']} of the points failed, the first {failures[0]}", stacklevel=3)
    return result


def open(path: PathLike) -> Result:
    """Opens a result file."""
    return Result(_Stored(os.fspath(path), False), None)
