"""Files for the results that are given no name. Each goes when nothing refers to its result."""

import itertools
import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from functools import cache

_NUMBERS = itertools.count(1)


@cache
def _folder(process: int) -> str:
    """One for each process, since a fork shares its parent's numbers."""
    # Unlike atexit, this runs in the workers of a pool too, and only in the process that asked for it.
    from multiprocessing.util import Finalize

    folder = tempfile.mkdtemp(prefix=f"astable-{process}-")
    Finalize(None, shutil.rmtree, [folder], {"ignore_errors": True}, exitpriority=-1)
    return folder


def new_path() -> str:
    return f"{_folder(os.getpid())}{os.sep}result-{next(_NUMBERS)}.h5"


def _remove(path: str, process: int) -> None:
    if process == os.getpid():
        with suppress(OSError):
            os.remove(path)  # noqa: PTH107, as a Path would take longer than the removal


def tie(owner: object, path: str) -> None:
    weakref.finalize(owner, _remove, path, os.getpid())
