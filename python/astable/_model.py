"""A model, and its studies."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Unpack

from . import _native
from ._arguments import (
    Axes,
    PathLike,
    Reading,
    Settings,
    Value,
    bounded,
    listed,
    options,
    pairs,
    reading_settings,
    whole,
    word,
)
from ._errors import InputError
from ._report import Fitted, Report
from ._result import Result, perform


class Model:
    """A circuit, a network, or a feedforward network to train. It never changes.

    The studies share these arguments:

    - `set` overrides values, as `--set` does, and `duration` that of every transient;
    - `seed` replaces the model's, and `threads` is the most to use;
    - `output` is the result's file. Without one the result lasts as long as its object.
    """

    def __init__(self, native: _native.Model) -> None:
        self._native = native

    @property
    def title(self) -> str:
        return self._native.title()

    def __repr__(self) -> str:
        return f"<astable.Model {self.title!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return loads, (self.dumps(),)

    def _with(self, values: Settings | None, duration: Value | None) -> _native.Model:
        if not values and duration is None:
            return self._native
        return self._native.changed(pairs(values), None if duration is None else word(duration))

    def replace(self, set: Settings | None = None, *, duration: Value | None = None) -> Model:
        """A copy with other values."""
        return Model(self._with(set, duration))

    def dumps(self) -> str:
        """As the text of a .ron file."""
        return self._native.text()

    def save(self, path: PathLike) -> Path:
        """Writes it as .ron, .cir or .ode."""
        return self._native.save(path)

    def check(self, *, set: Settings | None = None) -> Report:
        """Raises every mistake, or else reports its size, `parameters`, `operating_point` and `stability`."""
        return Report(self._with(set, None).check())

    def run(
        self,
        *,
        set: Settings | None = None,
        duration: Value | None = None,
        seed: int | None = None,
        threads: int | None = None,
        output: PathLike | None = None,
        compress: bool = False,
        traces: bool = True,
    ) -> Result:
        """Runs every analysis, or the study that the model names. `traces=False` only takes the measures."""
        native = self._with(set, duration)
        if (study := native.study()) is not None and not traces:
            raise InputError(f"this model's own {study} is stored, so it cannot be run with traces=False")
        if study == "sweep":
            return Model(native).sweep(seed=seed, threads=threads, output=output, compress=compress)
        if study == "bifurcation":
            return Model(native).bifurcate(seed=seed, threads=threads, output=output)
        if traces:
            return perform(lambda path: native.run(options(path, seed, threads, compress)), output)
        if output is not None:
            raise InputError("a run with traces=False stores nothing, so it takes no output")
        return Result(None, Report(native.run(options(None, seed, threads))), is_sweep=False)

    def sweep(
        self,
        vary: Axes = (),
        *,
        trials: int | None = None,
        both_ways: bool = False,
        keep_traces: bool = False,
        shard: str | tuple[int, int] | None = None,
        resume: bool = False,
        set: Settings | None = None,
        duration: Value | None = None,
        seed: int | None = None,
        threads: int | None = None,
        output: PathLike | None = None,
        compress: bool = False,
    ) -> Result:
        """Takes the measures over a grid, such as `{"rf": "1k..400k:100", "c_left": [1e-5, 2e-5]}`.

        Points that fail are marked, with a warning. `shard=(I, N)` runs one share, for `astable.merge`.
        `resume` goes on from the progress that was saved beside the same `output`.
        """
        if resume and output is None:
            raise InputError("progress is saved beside the result, so resuming needs an output")
        native = self._with(set, duration)
        sweep = {
            "vary": listed(vary),
            "trials": whole("trials", trials, 1),
            "both_ways": bool(both_ways),
            "keep_traces": keep_traces,
            "shard": "{}/{}".format(*shard) if isinstance(shard, tuple) else shard,
            "resume": resume,
        }
        return perform(
            lambda path: native.sweep(sweep, options(path, seed, threads, compress)), output, is_sweep=True
        )

    def bifurcate(
        self,
        vary: Axes = (),
        *,
        set: Settings | None = None,
        duration: Value | None = None,
        seed: int | None = None,
        threads: int | None = None,
        output: PathLike | None = None,
    ) -> Result:
        """Follows equilibria and cycles over a range or two, such as `{"rf": ("1k", "400k")}`."""
        native = self._with(set, duration)
        return perform(lambda path: native.bifurcate(bounded(vary), options(path, seed, threads)), output)

    def train(
        self,
        *,
        set: Settings | None = None,
        seed: int | None = None,
        threads: int | None = None,
        output: PathLike | None = None,
    ) -> Result:
        """Trains the feedforward network, and probes it."""
        native = self._with(set, None)
        return perform(lambda path: native.train(options(path, seed, threads)), output)

    def fit(
        self,
        free: Axes,
        data: Model | PathLike | None = None,
        *,
        targets: Settings | None = None,
        to: Literal["trace", "measures"] | None = None,
        map: Mapping[str, str] | None = None,
        set: Settings | None = None,
        duration: Value | None = None,
        seed: int | None = None,
        threads: int | None = None,
        output: PathLike | None = None,
        **reading: Unpack[Reading],
    ) -> Fitted:
        """Fits parameters within bounds, such as `{"rf": ("1k", "100k")}`, to `data` or to `targets`.

        `data` is a model, a result or a table, and `targets` are measures, such as `{"period": 3}`.
        `output` is a .ron file for the fitted model.
        """
        if to not in (None, "trace", "measures"):
            raise InputError(f"a fit is to the `trace` or to the `measures`, not to `{to}`")
        if data is None and (reading or to or map):
            raise InputError(
                f"`{next(iter(reading), 'to' if to else 'map')}` is not an argument of a fit without data"
            )
        aims = [f"{name}={value}" for name, value in pairs(targets)]
        report = self._with(set, duration).fit(
            (bounded(free), aims, list((map or {}).items())),
            None if data is None else subject(data, reading),
            None if to is None else to == "trace",
            options(output, seed, threads),
        )
        return Fitted(report, Model(report.model()))


def subject(source: Model | PathLike, reading: Reading) -> tuple[_native.Model | PathLike, dict[str, Any]]:
    return source._native if isinstance(source, Model) else os.fspath(source), reading_settings(reading)


def load(path: PathLike) -> Model:
    """Reads a .ron file, a SPICE deck, an XPP .ode file, or the model that a result holds."""
    return Model(_native.Model.load(path))


def loads(text: str, format: Literal["ron", "cir", "ode"] = "ron") -> Model:
    """Reads the text of a model."""
    return Model(_native.Model.parse(text, format))


def bundled(name: str) -> Model:
    """One of the models that `astable new` lists."""
    return Model(_native.Model.bundled(name))
