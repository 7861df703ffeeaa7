"""Result files in other readers. ASTABLE_LIBHDF5 may name a second binary, built with the other back end."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray

from harness import decks
from harness.programs import ASTABLE, astable

BINARIES = {"default": ASTABLE}
if other := os.environ.get("ASTABLE_LIBHDF5"):
    BINARIES["libhdf5"] = Path(other).absolute()

TIME, FREQUENCY = {"time": "s"}, {"frequency": "Hz"}
# The arguments of a run, and the axes of each of its tables, with their units.
RUNS = {
    "traces": ([decks.FLAGSHIP], {"traces": TIME}),
    "chunked": ([decks.FLAGSHIP, "--duration", "200"], {"traces": TIME}),
    "compressed": ([decks.FLAGSHIP, "--duration", "200", "--compress"], {"traces": TIME}),
    "each_analysis": (
        [decks.UNTUNED_FOLDER / "zener_regulator.cir"],
        {"op": {}, "dc": {"vin": "V"}, "ac": FREQUENCY, "traces": TIME},
    ),
    "nested": ([decks.UNTUNED_FOLDER / "bjt_curves.cir"], {"dc": {"ib": "A", "vce": "V"}}),
    "temperature": ([decks.UNTUNED_FOLDER / "bandgap.cir"], {"dc": {"temperature": "K"}}),
    "measures": ([decks.UNTUNED_FOLDER / "measure_ac.cir"], {"ac": FREQUENCY}),
}
ENGINES = {"h5netcdf": {}, "netcdf4": {"auto_complex": True}}

each_run = pytest.mark.parametrize("run", RUNS)
each_engine = pytest.mark.parametrize("engine", ENGINES)


@pytest.fixture(params=BINARIES)
def writer(request):
    return BINARIES[request.param]


@pytest.fixture
def stored(writer, run, tmp_path):
    """A result's path, and the report of its run."""
    path = tmp_path / "out.h5"
    return path, astable("run", *RUNS[run][0], "-o", path, binary=writer)


def load(path, group, engine):
    return xarray.load_dataset(path, group=group, engine=engine, **ENGINES[engine])


@each_run
def test_h5py_finds_axes_and_units(run, stored):
    tables = RUNS[run][1]
    with h5py.File(stored[0]) as file:
        assert (file.attrs["status"], file.attrs["format_version"]) == ("complete", 1)
        assert "Model(" in file["model"].asstr()[()]
        assert file.keys() - {"model", "measures"} == tables.keys()
        for group, axes in tables.items():
            signals = {name: data for name, data in file[group].items() if name not in axes}
            assert signals
            for name, data in signals.items():
                scales = [(dimension[0].name, dimension[0].attrs["units"]) for dimension in data.dims]
                assert scales == [(f"/{group}/{axis}", unit) for axis, unit in axes.items()]
                assert data.attrs["units"] == {"v": "V", "i": "A"}[name[0]]
                assert data.dtype == (np.complex128 if group == "ac" else np.float64)
                assert np.isfinite(data[()]).all()


@each_run
@each_engine
def test_xarray_reads_what_h5py_reads(run, engine, stored):
    for group, axes in RUNS[run][1].items():
        table = load(stored[0], group, engine)
        assert {name: axis.attrs["units"] for name, axis in table.coords.items()} == axes
        assert {signal.dims for signal in table.data_vars.values()} == {tuple(axes)}
        with h5py.File(stored[0]) as file:
            assert set(table.variables) == set(file[group])
            for name, data in file[group].items():
                np.testing.assert_array_equal(table[name].values, data[()])
                assert table[name].attrs["units"] == data.attrs["units"]


@pytest.mark.parametrize("run", ["traces", "measures"])
@each_engine
def test_stored_measures_are_those_reported(engine, stored):
    path, report = stored
    assert report["measures"]
    for name, fields in report["measures"].items():
        wanted = {field: np.nan if value is None else value for field, value in fields.items()}
        with h5py.File(path) as file:
            for attributes in (file["measures"][name].attrs, load(path, f"measures/{name}", engine).attrs):
                np.testing.assert_equal({field: attributes[field] for field in wanted}, wanted)


@pytest.mark.parametrize("run", ["traces"])
@each_engine
def test_episodes_have_an_axis_and_units(engine, stored):
    path, report = stored
    measure = load(path, "measures/dominance", engine)
    assert measure.sizes == {"episode": report["measures"]["dominance"]["count"]}
    assert measure["duration"].attrs["units"] == measure.attrs["period.units"] == "s"
    assert float(measure["duration"].mean()) == pytest.approx(measure.attrs["mean"])


@pytest.mark.skipif(len(BINARIES) < 2, reason="ASTABLE_LIBHDF5 is not set")
@each_run
def test_both_back_ends_export_the_same_tables(run, stored, tmp_path):
    exports = []
    for name, reader in BINARIES.items():
        folder = tmp_path / name
        folder.mkdir()
        astable("convert", stored[0], folder / "out.csv", binary=reader)
        exports.append({file.name: file.read_bytes() for file in folder.iterdir()})
    assert len(exports[0]) == len(RUNS[run][1])
    assert exports[0] == exports[1]


@each_engine
def test_a_sweep_has_named_axes_and_kept_traces(writer, engine, tmp_path):
    path = tmp_path / "out.h5"
    axes = ["--vary", "c_left=10u,15u", "--vary", "rf=100k..400k:3", "--both-ways", "--keep-traces"]
    report = astable("sweep", decks.FLAGSHIP, *axes, "-o", path, binary=writer)
    period = load(path, "sweep", engine)["dominance.period"]
    assert period.sizes == {"c_left": 2, "rf": 3, "direction": 2}
    assert (period.attrs["units"], period["c_left"].attrs["units"]) == ("s", "F")
    reported = np.array(report["measures"]["dominance"]["period"], dtype=float)
    np.testing.assert_array_equal(period.values.ravel(), reported)
    assert load(path, "sweep_traces/11", engine)["v(a)"].dims == ("time",)


@each_engine
def test_branches_have_an_axis_and_units(writer, engine, tmp_path):
    path = tmp_path / "out.h5"
    report = astable("bifurcate", decks.FLAGSHIP, "--vary", "rf=200k..300k", "-o", path, binary=writer)
    rest = load(path, "branches/1", engine)
    assert rest["v(a)"].attrs["units"] == "V"
    stable = rest["rf"].where(rest["stable"] == 1)
    assert float(stable.min()) == pytest.approx(report["points"][0]["value"])
    assert load(path, "bifurcations/1", engine).attrs["kind"] == "hopf"


@each_engine
def test_every_group_of_a_training_has_named_axes(writer, engine, tmp_path):
    path = tmp_path / "out.h5"
    astable("train", decks.ROOT / "models/shading.ron", "-o", path, binary=writer)
    with h5py.File(path) as file:
        groups = [f"{section}/{name}" for section in ("weights", "probes") for name in file[section]]
    assert len(groups) == 8
    assert not [axis for group in groups for axis in load(path, group, engine).dims if "phony" in axis]
    assert load(path, "probes/bars", engine)["output.length"].sizes == {"output.unit": 24, "length": 10}


def spiking_shard(index):
    model = decks.ROOT / "tests/networks/populations.ron"
    return ["sweep", model, "--trials=3", "--keep-traces", f"--shard={index}/2", "-o", f"{index}.h5"]


# The commands that make each kind of result, of which the last is examined.
KINDS = {
    **{name: [["run", *arguments]] for name, (arguments, _) in RUNS.items()},
    "network": [["run", decks.ROOT / "tests/networks/populations.ron"]],
    "plastic": [["run", decks.ROOT / "models/benchmarks/stdp.ron", "--duration=0.2"]],
    "sheet": [["run", decks.ROOT / "models/rivalry_mosaic.ron", "--duration=0.2"]],
    "cells": [["run", decks.ROOT / "models/silicon_network.ron"]],
    "shard": [spiking_shard(0)],
    "merged": [spiking_shard(0), spiking_shard(1), ["merge", "0.h5", "1.h5"]],
    "plane": [
        [
            "bifurcate",
            decks.ROOT / "models/rivalry.ron",
            "--vary=coupling=0..1.3",
            "--vary=contrast_right=0.5..2",
        ]
    ],
    "training": [["train", decks.ROOT / "models/edges_spatial.ron", "--set=train.presentations=100"]],
    "applied": [
        [
            "train",
            decks.ROOT / "models/shading_multiscale.ron",
            "--set=train.presentations=100",
            "-o",
            "network.h5",
        ],
        ["apply", "network.h5", decks.ROOT / "docs/shading.png"],
    ],
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_result_has_named_axes_and_units(writer, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = [astable(*arguments, binary=writer) for arguments in KINDS[kind]][-1]["output"]
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        arrays = {name: file[name] for name in names if getattr(file[name], "ndim", 0)}
        assert arrays
        axes = {
            name: tuple(Path(scale[0].name).name for scale in data.dims)
            for name, data in arrays.items()
            if not data.is_scale
        }
        units = {name: data.attrs.get("units") for name, data in arrays.items()}
    for name, unit in units.items():
        wanted = {"time": "s", "timestamps": "ms", "frequency": "Hz", "period": "s"}.get(Path(name).name)
        assert unit == (wanted or ("V" if Path(name).name.startswith("v(") else unit)), name
    for engine, flags in ENGINES.items():
        groups = xarray.open_groups(path, engine=engine, decode_timedelta=False, **flags)
        for name, wanted in axes.items():
            variable = groups[f"/{Path(name).parent}"][Path(name).name]
            assert (variable.dims, variable.attrs.get("units")) == (wanted, units[name])
        for group in groups.values():
            group.close()
