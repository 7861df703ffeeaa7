"""What a study has found, apart from any arrays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native
from ._arguments import PathLike
from ._errors import InputError

if TYPE_CHECKING:
    from ._model import Model


@dataclass
class _Copy:
    """All that a pickle can hold of a report."""

    words: str
    values: dict[str, Any]
    figure: str | None

    def text(self) -> str:
        return self.words

    def fields(self) -> dict[str, Any]:
        return self.values

    def svg(self) -> str | None:
        return self.figure

    def plot(self, path: PathLike) -> Path | None:
        raise InputError("a report cannot be plotted once it has been pickled")


class Report(Mapping[str, Any]):
    """The object that `--json` prints, whose keys are attributes too. It prints as the command does."""

    def __init__(self, report: _native.Report) -> None:
        self._report: _native.Report | _Copy = report

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_report": _Copy(self._report.text(), self._fields, self._repr_svg_())}

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return self._report.fields()

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self._fields:
            raise AttributeError(f"this report has no {key!r}")
        return self._fields[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        return self._report.text().rstrip()

    def _repr_svg_(self) -> str | None:
        try:
            return self._report.svg()
        except InputError:
            return None

    def plot(self, path: PathLike) -> Path:
        """Draws a comparison or a fit, as .svg or .png."""
        if (figure := self._report.plot(path)) is None:
            raise InputError("only the report of a comparison of two, or of a fit, has a figure")
        return figure


class Fitted(Report):
    """The report of a fit."""

    model: Model
    """With the fitted values."""

    def __init__(self, report: _native.Report, model: Model) -> None:
        super().__init__(report)
        self.model = model
