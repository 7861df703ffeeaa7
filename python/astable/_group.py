"""The arrays of one group of a result."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray
    from numpy.typing import NDArray

    from . import _native


class Group(Mapping[str, "NDArray[Any]"]):
    """Arrays by name, axes included. Each is read from the file whenever it is asked for."""

    name: str
    attrs: dict[str, Any]
    """Its single values, such as the fields of a measure."""
    units: dict[str, str]
    """The SI unit of each array, empty for a pure number."""
    dims: dict[str, tuple[str, ...]]
    """The axes of each array."""

    def __init__(self, file: Callable[[], _native.File], name: str) -> None:
        self._file, self.name = file, name
        self.attrs, self._descriptions = file().describe(name)
        self._places: dict[str, int] = {}
        self.units, self.dims = {}, {}
        for place, (key, unit, axes, _, _) in enumerate(self._descriptions):
            while key in self._places:
                key += ".value"
            self._places[key], self.units[key], self.dims[key] = place, unit, tuple(axis for axis, _ in axes)

    def _read(self, names: Iterable[str]) -> Iterator[NDArray[Any]]:
        # Imported late, so that the command and a loop over measures do not wait for it.
        import numpy as np

        places = [self._places[name] for name in names]
        for place, flat in zip(places, self._file().read(self.name, places), strict=True):
            _, _, axes, kind, labels = self._descriptions[place]
            values: NDArray[Any]
            if kind == "str":
                values = np.array([*labels, ""], dtype=object)[np.nan_to_num(flat, nan=-1).astype(int)]
            else:
                values = flat.astype(kind) if kind == "int64" else flat.view(kind)
            yield values.reshape([length for _, length in axes])

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self:
            raise KeyError(f"{name!r} is not in {self!r}")
        return next(self._read([name]))

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        names = list(self)
        return f"<{self.name}: {', '.join(names[:40])}{', ...' * (len(names) > 40)}>"

    def to_dict(self) -> dict[str, NDArray[Any]]:
        """All the arrays at once."""
        return dict(zip(self, self._read(self), strict=True))

    def to_xarray(self) -> xarray.Dataset:
        """All the arrays over their axes, each with the attribute `units` if it has one."""
        import xarray

        variables = {
            name: (self.dims[name], values, {"units": self.units[name]} if self.units[name] else {})
            for name, values in self.to_dict().items()
        }
        # netCDF has no attributes of other types.
        attrs = {name: value for name, value in self.attrs.items() if isinstance(value, str | int | float)}
        return xarray.Dataset(variables, attrs=attrs)
