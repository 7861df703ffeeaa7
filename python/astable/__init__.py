"""A simulator for transistor circuits and for rate and spiking neural networks.

>>> import astable
>>> result = astable.bundled("astable").run(set={"rf": "43k"})
>>> round(result.measures["dominance"]["period"], 3), result.traces.units["v(a)"]
(2.661, 'V')
"""

from ._arrays import Arrays
from ._errors import Error, FileError, InputError, RunError
from ._group import Group
from ._model import Model, bundled, load, loads
from ._native import VERSION as __version__
from ._report import Fitted, Report
from ._result import Result, open
from ._studies import compare, measure, merge

__all__ = [
    "Arrays",
    "Error",
    "FileError",
    "Fitted",
    "Group",
    "InputError",
    "Model",
    "Report",
    "Result",
    "RunError",
    "__version__",
    "bundled",
    "compare",
    "load",
    "loads",
    "measure",
    "merge",
    "open",
]
