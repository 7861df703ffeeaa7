"""Default settings against converged values, and the memory that large and long runs take."""

import pytest

from harness import decks, expected
from harness.compare import beyond
from harness.programs import ASTABLE, astable, peak_megabytes, simulate
from harness.tables import read_hdf5


@pytest.mark.parametrize("name", expected.EXPECTED)
def test_expected_values(name, tmp_path):
    result, _ = simulate(decks.locate(name, tmp_path))
    assert not beyond(expected.errors(result["traces"], name))


@pytest.mark.parametrize(("name", "period"), [("lehky_nostray", 2.252918), ("lehky_symmetric", 2.252994)])
def test_periods_that_ngspice_misses(name, period):
    result, _ = simulate(decks.REFERENCE_FOLDER / f"hard/{name}.cir")
    assert expected.observe(result["traces"], expected.FLAGSHIP_PERIOD) == pytest.approx(period, rel=1e-3)


@pytest.mark.parametrize(("name", "duration"), [("grid_10000", 1.2), ("mesh_10000", 0.04)])
def test_ten_thousand_nodes_fit_in_300_megabytes(name, duration, tmp_path):
    output = tmp_path / "out.h5"
    assert peak_megabytes([ASTABLE, "run", decks.locate(name, tmp_path), "-o", output]) < 300
    assert read_hdf5(output)["traces"].axis[-1] == pytest.approx(duration)


def test_memory_does_not_grow_with_the_duration(tmp_path):
    output = tmp_path / "out.h5"
    short, long = (
        peak_megabytes([ASTABLE, "run", decks.FLAGSHIP, "--duration", duration, "-o", output])
        for duration in ("2000", "20000")
    )
    output.unlink()
    assert long < short + 4


def test_a_hundred_thousand_elements_load(tmp_path):
    report = astable("check", decks.locate("ladder_100000", tmp_path))
    assert report["stats"]["elements"] == 100_000
