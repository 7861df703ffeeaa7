"""The comparison itself: it must see the faults that the other tests rely on it to see."""

import numpy as np
import pytest

from harness.compare import Tolerance, errors
from harness.tables import Table


def error(time, values):
    """Against a pulse of 1 V from 1 s to 2 s."""
    pulse = Table(np.array([0, 1, 1, 2, 2, 3.0]), {"v(a)": np.array([0, 0, 1, 1, 0, 0.0])})
    trace = Table(np.array(time, float), {"v(a)": np.array(values, float)})
    return errors({"traces": trace}, {"traces": pulse}, Tolerance())["traces v(a)"]


def test_a_level_that_is_off():
    assert error([0, 1, 1, 2, 2, 3], [0, 0, 1.006, 1.006, 0, 0]) == pytest.approx(3, rel=0.02)


def test_a_late_edge():
    assert error([0, 1, 1, 2.008, 2.008, 3], [0, 0, 1, 1, 0, 0]) == pytest.approx(4, rel=0.02)


def test_a_missed_pulse():
    assert error([0, 3], [0, 0]) > 100


def test_an_invented_spike():
    assert error([0, 1, 1, 2, 2, 2.5, 2.5, 2.5, 3], [0, 0, 1, 1, 0, 0, -0.1, 0, 0]) > 10


def test_a_value_that_is_no_number():
    assert error([0, 1, 1, 2, 2, 3], [0, 0, 1, np.nan, 0, 0]) == np.inf
