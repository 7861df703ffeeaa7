"""Python's values in the words of the library."""

import os
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import SupportsFloat, TypeAlias, TypedDict

from ._errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]
Value: TypeAlias = str | SupportsFloat
"""A number in SI units, or a quantity or an expression such as "64k"."""
Settings: TypeAlias = str | Mapping[str, Value]
"""Names with their values, or one as "rf=64k"."""
Axes: TypeAlias = str | Iterable[str] | Mapping[str, str | Iterable[Value]]
"""As the command takes them, such as "rf=1k..400k", or names with that text or with their values."""
Options: TypeAlias = tuple[PathLike | None, PathLike | None, int | None, int | None, bool]
Names: TypeAlias = Value | Iterable[Value]


class Reading(TypedDict, total=False):
    """How to read a table: the flags of `astable measure`."""

    state: str
    duration_column: str
    mixed: Names
    block: Names
    by: Names
    time_column: str
    left: Value
    right: Value
    signal: Names
    skip: Value


def word(value: Value) -> str:
    return value if isinstance(value, str) else repr(float(value)).removesuffix(".0")


def words(values: Names) -> list[str]:
    return (
        [word(value) for value in values]
        if isinstance(values, Iterable) and not isinstance(values, str)
        else [word(values)]
    )


def pairs(settings: Settings | None) -> list[tuple[str, str]]:
    if isinstance(settings, str):
        name, _, value = settings.partition("=")
        return [(name, value)]
    return [(name, word(value)) for name, value in (settings or {}).items()]


def whole(name: str, number: float | None, least: int) -> int | None:
    """A count may come as a float, as the seeds of a sweep do."""
    if number is not None and not (isinstance(number, Real) and least <= number < 2**64 and number % 1 == 0):
        raise InputError(f"`{name}` is a whole number, {least} or more, not {number!r}")
    return None if number is None else int(number)


def options(
    output: PathLike | None,
    seed: int | None = None,
    threads: int | None = None,
    compress: bool = False,
    plot: PathLike | None = None,
) -> Options:
    return (
        output and os.fspath(output),
        plot and os.fspath(plot),
        whole("seed", seed, 0),
        whole("threads", threads, 1),
        bool(compress),
    )


def listed(axes: Axes) -> list[str]:
    """The axes of a sweep."""
    if isinstance(axes, Mapping):
        return [f"{name}={','.join(words(values))}" for name, values in axes.items()]
    return words(axes)


def bounded(axes: Axes) -> list[str]:
    """Ranges, whose values are their two ends."""
    if not isinstance(axes, Mapping):
        return words(axes)
    ends = {name: words(values) for name, values in axes.items()}
    for name, values in ends.items():
        if len(values) > 2:
            raise InputError(f"a range has two ends, but `{name}` is given {len(values)} values")
    return [f"{name}={'..'.join(values)}" for name, values in ends.items()]


def reading_settings(reading: Reading) -> dict[str, str | list[str]]:
    given: Mapping[str, Names] = reading  # type: ignore[assignment]
    lists = ("mixed", "block", "by", "signal")
    return {name: words(value) if name in lists else ",".join(words(value)) for name, value in given.items()}
