"""Spikes and arrays in other readers. ASTABLE_LIBHDF5 may name a second binary, with the other back end."""

import os
from pathlib import Path

import h5py
import libsonata
import numpy as np
import pytest
import xarray

from harness.networks import BENCHMARKS, MODELS, assert_same_spikes, read_spikes
from harness.programs import ASTABLE, astable

BINARIES = {"default": ASTABLE}
if other := os.environ.get("ASTABLE_LIBHDF5"):
    BINARIES["libhdf5"] = Path(other).absolute()

STEP, DURATION = 1e-4, 0.2
SIZES = {"listed": 3, "cells": 5, "busy": 2000, "silent": 4}
# The recorded arrays, and the neurons of each.
ARRAYS = {"cells": [0, 1, 2, 3, 4], "silent[1:3]": [1, 2]}

each_population = pytest.mark.parametrize("population", SIZES)
each_engine = pytest.mark.parametrize("engine", ["h5netcdf", "netcdf4"])


@pytest.fixture(scope="module", params=BINARIES)
def writer(request):
    return BINARIES[request.param]


@pytest.fixture(scope="module", params=[[], ["--compress"]], ids=["plain", "compressed"])
def stored(request, writer, tmp_path_factory):
    """A result's path, and the report of its run."""
    path = tmp_path_factory.mktemp("spikes") / "out.h5"
    return path, astable("run", MODELS / "populations.ron", *request.param, "-o", path, binary=writer)


def columns(path, population):
    with h5py.File(path) as file:
        group = file["spikes"][population]
        return group["node_ids"][()], group["timestamps"][()]


def test_h5py_finds_the_spikes_that_were_fired(stored):
    path, report = stored
    spikes = read_spikes(path, STEP)
    assert spikes.keys() == SIZES.keys()
    assert spikes["listed"] == [(0, 2), (15, 0), (15, 1), (400, 2)]
    assert spikes["silent"] == []
    for name in ("cells", "busy"):
        assert {neuron for _, neuron in spikes[name]} == set(range(SIZES[name]))
        assert len(spikes[name]) == round(report["measures"][name]["mean"] * SIZES[name] * DURATION)
    with h5py.File(path) as file:
        assert file["spikes/busy/timestamps"].chunks, "no population outgrows its buffer"
        for name, group in file["spikes"].items():
            assert [group.attrs[key] for key in ("neurons", "start", "stop")] == [SIZES[name], 0, DURATION]
            assert (group["node_ids"].dtype, group["timestamps"].dtype) == (np.uint64, np.float64)
            assert group["timestamps"].attrs["units"] == "ms"
            assert (np.diff(group["timestamps"]) >= 0).all()


def test_h5py_finds_arrays_by_time_and_neuron(stored):
    with h5py.File(stored[0]) as file:
        for name, neurons in ARRAYS.items():
            data = file[f"traces/{name}.v"]
            assert (data.shape, data.attrs["units"]) == ((2001, len(neurons)), "V")
            assert [dimension[0].name for dimension in data.dims] == [
                "/traces/time",
                f"/traces/{name}.neuron",
            ]
            np.testing.assert_allclose(data.dims[0][0], np.arange(2001) * STEP, rtol=1e-12)
            assert data.dims[1][0][()].tolist() == neurons
        voltage = file["traces/cells.v"][()]
    resets = [(step, neuron) for step, neuron in np.argwhere(np.diff(voltage, axis=0) < -0.01).tolist()]
    assert_same_spikes(read_spikes(stored[0], STEP)["cells"], resets, at_least=50)


def test_libsonata_lists_the_populations(stored):
    assert sorted(libsonata.SpikeReader(str(stored[0])).get_population_names()) == sorted(SIZES)


@each_population
def test_libsonata_reads_what_h5py_reads(population, stored):
    neurons, times = columns(stored[0], population)
    spikes = libsonata.SpikeReader(str(stored[0]))[population]
    assert spikes.time_units == "ms"
    assert spikes.get() == list(zip(neurons.tolist(), times.tolist(), strict=True))


@pytest.mark.parametrize("population", ["listed", "cells", "busy"])
def test_libsonata_selects_by_neuron_and_time(population, stored):
    neurons, times = columns(stored[0], population)
    chosen = np.isin(neurons, [0, 2]) & (times > 1.05) & (times < 100.05)
    spikes = libsonata.SpikeReader(str(stored[0]))[population]
    assert 0 < chosen.sum() < len(chosen)
    assert sorted(spikes.get(node_ids=[0, 2], tstart=1.05, tstop=100.05)) == sorted(
        zip(neurons[chosen].tolist(), times[chosen].tolist(), strict=True)
    )


@each_population
@each_engine
def test_xarray_reads_spikes(population, engine, stored):
    neurons, times = columns(stored[0], population)
    table = xarray.load_dataset(stored[0], group=f"spikes/{population}", engine=engine)
    assert table["node_ids"].dims == ("timestamps",)
    assert (table.attrs["neurons"], table["timestamps"].attrs["units"]) == (SIZES[population], "ms")
    np.testing.assert_array_equal(table["node_ids"].values, neurons, strict=True)
    np.testing.assert_array_equal(table["timestamps"].values, times, strict=True)


@each_engine
def test_xarray_reads_arrays(engine, stored):
    table = xarray.load_dataset(stored[0], group="traces", engine=engine)
    with h5py.File(stored[0]) as file:
        for name, neurons in ARRAYS.items():
            array = table[f"{name}.v"]
            assert (array.dims, array.attrs["units"]) == (("time", f"{name}.neuron"), "V")
            assert array[f"{name}.neuron"].values.tolist() == neurons
            np.testing.assert_array_equal(array.values, file[f"traces/{name}.v"][()])


@pytest.mark.parametrize("name", ["cobahh", "brunel"])
def test_spikes_are_the_same_on_one_and_two_threads(name, tmp_path):
    paths = {threads: tmp_path / f"{threads}.h5" for threads in ("1", "2")}
    for threads, path in paths.items():
        astable("run", BENCHMARKS / f"{name}.ron", "--duration", "100ms", "--threads", threads, "-o", path)
    one, two = (columns(path, "cells") for path in paths.values())
    assert len(one[0]) > 5000
    np.testing.assert_array_equal(one, two)
