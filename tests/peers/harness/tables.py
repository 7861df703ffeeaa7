"""Results of either simulator, in one form."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

ZERO_CELSIUS = 273.15
PLOTS = {"operating": "op", "dc": "dc", "ac": "ac", "transient": "traces"}


@dataclass
class Table:
    """One analysis. A nested sweep is laid end to end, and an operating point is one row at zero."""

    axis: Array
    signals: dict[str, Array]


Result = dict[str, Table]


def read_hdf5(path: Path) -> Result:
    result = {}
    with h5py.File(path) as file:
        for kind in file.keys() & PLOTS.values():
            signals = {name: data for name, data in file[kind].items() if not data.is_scale}
            first = next(iter(signals.values()))
            axis = np.broadcast_to(first.dims[first.ndim - 1][0][()] if first.ndim else 0.0, first.shape)
            result[kind] = Table(axis.ravel(), {name: np.ravel(data[()]) for name, data in signals.items()})
    return result


def read_raw(path: Path) -> Result:
    """Reads ngspice's binary rawfile. A swept temperature comes in kelvin."""
    result = {}
    with path.open("rb") as file:
        while header := b"".join(iter(lambda: file.readline().replace(b"Binary:\n", b""), b"")).decode():
            fields = dict(re.findall(r"(?m)^([\w. ]+): *(.*)$", header))
            names = re.findall(r"(?m)^\t\d+\t(\S+)", header)
            number = np.complex128 if "complex" in fields["Flags"] else np.float64
            values = np.fromfile(file, number, int(fields["No. Points"]) * len(names))
            signals = dict(zip(names, values.reshape(-1, len(names)).T.copy(), strict=True))
            kind = PLOTS[fields["Plotname"].split()[0].lower()]
            axis = np.zeros(1) if kind == "op" else signals.pop(names[0]).real
            result[kind] = Table(axis + ZERO_CELSIUS * ("temp-sweep" in names[0]), signals)
    return result
