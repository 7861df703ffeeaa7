"""The exceptions, whose messages are those of the command."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._result import Result


class Error(Exception):
    """Any failure of astable."""


class InputError(Error, ValueError):
    """A mistake in a model, a setting or an argument."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class RunError(Error, RuntimeError):
    """The equations could not be solved."""

    time: float = 0.0
    """The simulated time, in seconds."""
    node: str | None = None
    """Where the equations were furthest from solved."""
    device: str | None = None
    """The element most likely to be behind it."""
    result: Result | None = None
    """What was done until then."""
