"""A result file, and the arrays that it holds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native, _scratch
from ._arguments import PathLike, words
from ._errors import FileError, InputError
from ._group import Group

if TYPE_CHECKING:
    import xarray
    from numpy.typing import NDArray


class Stored:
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

    def file(self, point: int | None = None) -> _native.File:
        if not self.is_scratch and self._look() != self._stamp:
            raise FileError(f"{self.path} has been replaced or removed since this result was made")
        return self._file if point is None else self._file.at(point)

    def __reduce__(self) -> tuple[Any, ...]:
        """A file with no name goes with this process, so a pickle holds its content."""
        self.file()
        return (
            (_restore, (Path(self.path).read_bytes(),)) if self.is_scratch else (Stored, (self.path, False))
        )


def _restore(content: bytes) -> Stored:
    stored = Stored(_scratch.new_path(), True)
    Path(stored.path).write_bytes(content)
    return stored


class Arrays:
    """The arrays of a result, or those that a sweep has kept of one point. They draw themselves."""

    def __init__(self, stored: Stored | None, point: int | None = None) -> None:
        self._stored, self._point = stored, point

    def __repr__(self) -> str:
        return f"<arrays of point {self._point}: {', '.join(self.groups)}>"

    def _storage(self) -> Stored:
        if self._stored is None:
            raise InputError("this run was made with traces=False, so it has only its measures")
        return self._stored

    def _file(self) -> _native.File:
        return self._storage().file(self._point)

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
        return Group(partial(self._storage().file, self._point), name)

    def _section(self, section: str) -> dict[str, Group]:
        return {
            name.partition("/")[2]: self.group(name) for name in self.groups if name.startswith(f"{section}/")
        }

    @cached_property
    def traces(self) -> Group:
        """`time` and the recorded signals. A variable of many neurons is (time, neuron)."""
        return self.group("traces")

    @property
    def spikes(self) -> dict[str, Group]:
        """For each population, the `time` in seconds and the `neuron` of each spike."""
        return self._section("spikes")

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

    def plot(
        self, path: PathLike, signals: str | Iterable[str] = (), *, phase: Sequence[str] | None = None
    ) -> Path:
        """Draws it as .svg or .png: all that matters, some `signals`, or the `phase` plane of two."""
        return self._file().plot(path, words(signals), phase)[0]

    def save(self, path: PathLike) -> list[Path]:
        """Copies it as .h5, or exports it as .csv or .raw. Returns the files written."""
        return self._file().export(path)

    def _repr_svg_(self) -> str | None:
        try:
            return self._file().svg()
        except InputError:
            return None
