"""The package as users call it. Arrays are checked against h5py's reading of the same file."""

import doctest
import gc
import json
import os
import pickle
import runpy
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray

import astable

ROOT = Path(__file__).parents[2]
DECAY = 'Model(params: {"rate": 1}, equations: "dx/dt = -rate * x", initial: {"x": 1}, run: (duration: 1))'


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def circuit():
    return astable.bundled("astable")


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "astable", *arguments], capture_output=True, text=True, check=False
    )


def test_a_run_gives_what_the_command_does_and_leaves_no_file():
    command("new", "astable")
    printed = json.loads(command("run", "astable.ron", "--set", "rf=64k", "-o", "out.h5", "--json").stdout)
    model = astable.load("astable.ron")
    result = model.run(set={"rf": "64k"})
    assert result.measures == printed["measures"] == astable.open("out.h5").measures
    assert (
        model.run(set={"rf": np.float32(64e3)}, traces=False).measures
        == result.measures
        != model.run().measures
    )
    assert "alternation" in repr(result)
    assert "wrote" not in repr(result)
    path = result.path
    assert path.exists()
    del result
    gc.collect()
    assert not path.exists()
    assert sorted(file.name for file in Path().iterdir()) == ["astable.ron", "out.h5"]


def test_traces_follow_their_closed_form():
    traces = astable.loads(DECAY).run(set={"rate": 2}, duration=3).traces
    assert traces["time"][-1] == 3
    np.testing.assert_allclose(traces["x"], np.exp(-2 * traces["time"]), atol=1e-4)
    deck = (
        astable.loads("filter\nv1 a 0 ac 1\nr1 a b 1k\nc1 b 0 1u\n.ac dec 5 1 10k\n.end", "cir")
        .run()
        .group("ac")
    )
    np.testing.assert_allclose(deck["v(b)"], 1 / (1 + 2e-3j * np.pi * deck["frequency"]))


STUDIES = {
    "analyses": lambda: astable.load(ROOT / "tests/decks/zener_regulator.cir").run(),
    "nested": lambda: astable.load(ROOT / "tests/decks/bjt_curves.cir").run(),
    "network": lambda: astable.load(ROOT / "tests/networks/populations.ron").run(),
    "sweep": lambda: astable.bundled("astable").sweep({"c_left": [1e-5, "15u"], "rf": "1k..400k:3"}),
    "shard": lambda: astable.bundled("astable").sweep("rf=1k..400k:5", shard=(1, 2)),
    "diagram": lambda: astable.bundled("rivalry").bifurcate({"coupling": (0, 1.3)}),
    "training": lambda: astable.bundled("shading").train(set={"train.presentations": 500}),
}


@pytest.mark.parametrize("study", STUDIES)
def test_every_group_is_that_of_the_file_and_every_result_draws_itself(study):
    result = STUDIES[study]()
    assert result.groups
    assert result._repr_svg_().startswith("<svg")
    for name in result.groups:
        ours, theirs = result.to_xarray(name), xarray.load_dataset(result.path, group=name, engine="h5netcdf")
        if name.startswith("spikes"):
            np.testing.assert_array_equal(ours["time"], theirs["timestamps"] / 1e3)
            np.testing.assert_array_equal(ours["neuron"], theirs["node_ids"])
            continue
        assert set(ours.data_vars) == set(theirs.data_vars)
        for key, variable in ours.variables.items():
            assert (variable.dims, variable.attrs.get("units")) == (
                theirs[key].dims,
                theirs[key].attrs.get("units"),
            )
            if variable.dtype != object:
                np.testing.assert_array_equal(variable.values, theirs[key].values)


def test_a_sweep_has_arrays_words_and_kept_points(circuit):
    values = np.linspace(1e3, 4e5, 4)
    sweep = circuit.sweep({"rf": values}, trials=np.int64(2), keep_traces=True)
    dominance = sweep.measures["dominance"]
    assert list(sweep.measures) == ["dominance"]
    assert dominance["regime"][:, 1].tolist() == ["alternation"] * 3 + ["fusion"]
    assert dominance["period"][1, 0] == circuit.run(set={"rf": values[1]}).measures["dominance"]["period"]
    assert sweep.transitions[0]["to"] == "fusion"
    with h5py.File(sweep) as file:
        np.testing.assert_array_equal(sweep.point(-1, 0)["v(a)"], file["sweep_traces/6/v(a)"])
    merged = astable.merge(circuit.sweep({"rf": values}, trials=2, shard=(index, 3)) for index in range(3))
    assert merged.to_xarray().identical(sweep.to_xarray())
    with pytest.warns(UserWarning, match="1 of the points failed, the first at rf = -1"):
        assert circuit.sweep({"rf": [-1, 1000]}).status == "incomplete"


def test_a_fit_and_a_comparison_find_the_model_that_made_the_data(circuit):
    data = circuit.run(set={"rf": "43k"})
    fitted = circuit.fit({"rf": ("1k", "100k")}, data)
    assert fitted.parameters["rf"]["value"] == pytest.approx(43e3, rel=1e-3)
    assert astable.compare(fitted.model, data, tolerance=0.01).passed
    assert not astable.compare(circuit, data, tolerance=0.01).passed
    assert fitted._repr_svg_().startswith("<svg")
    table = data.save("scope.csv")[0]
    measured = astable.measure(table, left="v(a)", right="v(b)", skip=10)
    assert measured.measures["dominance"]["period"] == pytest.approx(2.6609, rel=1e-3)
    assert circuit.fit("rf=1k..100k", targets={"period": 2.6609})["parameters"]["rf"][
        "value"
    ] == pytest.approx(43e3, rel=1e-3)


def test_errors_are_exceptions_with_the_words_of_the_command(circuit):
    Path("bad.ron").write_text(DECAY.replace("-rate", "-rat"))
    with pytest.raises(astable.InputError) as caught:
        astable.load("bad.ron").run()
    assert str(caught.value) == command("run", "bad.ron").stderr.rstrip()
    with pytest.raises(astable.RunError, match="device `rcl`") as failed:
        circuit.run(set={"rcl": "1k*(1+sqrt(3-t))"})
    assert failed.value.time == pytest.approx(3) == failed.value.result["time"][-1]
    assert pickle.loads(pickle.dumps(failed.value)).result.status == "failed"
    with pytest.raises(OSError, match=r"cannot read .*missing\.h5"):
        astable.open("missing.h5")
    with pytest.raises(ValueError, match="unknown field `blok`"):
        astable.measure(circuit, blok="a")


def test_a_result_whose_file_was_replaced_says_so(circuit):
    first = circuit.run(output="out.h5")
    circuit.run(output="out.h5", duration=15)
    with pytest.raises(astable.FileError, match="replaced"):
        first["v(a)"]


@pytest.mark.parametrize(
    "study",
    [
        lambda model: model.run(duration=1e6),
        lambda model: model.sweep("rf=1k..2k:1000000"),
    ],
    ids=["run", "sweep"],
)
def test_ctrl_c_stops_a_study_while_other_threads_run(circuit, study):
    # The timer could not fire if the study held the interpreter's lock.
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt) as caught:
        study(circuit)
    assert caught.value.result.status == "interrupted"


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ProcessPoolExecutor])
def test_models_and_results_pass_between_workers(circuit, pool):
    models = [circuit.replace({"rf": rf}) for rf in ("2k", "50k", "100k")]
    with pool(2) as workers:
        results = list(workers.map(astable.Model.run, models))
    for model, result in zip(models, results, strict=True):
        np.testing.assert_array_equal(result["v(a)"], model.run()["v(a)"])


def test_what_has_no_file_can_be_pickled_too(circuit):
    for found in (circuit.run(traces=False), circuit.fit("rf=1k..100k", targets="period=3")):
        again = pickle.loads(pickle.dumps(found))
        assert (again.measures, again.stats, repr(again)) == (found.measures, found.stats, repr(found))
    assert again.model.dumps() == found.model.dumps()


def test_a_file_lasts_as_long_as_its_arrays_and_outlives_a_fork():
    script = """if True:
        import astable, gc, os, sys
        gc.disable()
        result = astable.open(astable.bundled("astable").run())
        path, traces = result.path, result.traces
        del result
        if os.fork() == 0:
            sys.exit()
        os.wait()
        assert traces["time"][-1] == 20
        del traces
        assert not path.exists()
        print(path.parent)
    """
    assert not Path(subprocess.check_output([sys.executable, "-c", script], text=True).strip()).exists()


def test_a_point_repeats_from_its_seed_and_other_numbers_are_refused(circuit):
    sweep = circuit.sweep(trials=2, set="noise=50u")
    again = circuit.run(set="noise=50u", seed=sweep["point.seed"][1])
    assert again.measures["dominance"]["mean"] == sweep["dominance.mean"][1] != sweep["dominance.mean"][0]
    for wrong in ({"seed": -1}, {"seed": 0.5}, {"threads": 0}):
        with pytest.raises(astable.InputError, match="whole number"):
            circuit.run(**wrong)


def test_the_tutorial_and_the_examples_run(capsys):
    runpy.run_path(str(ROOT / "python/examples/tutorial.py"))
    printed = capsys.readouterr().out
    assert "hopf at 270.8" in printed
    assert "alternation going up, fusion going down" in printed
    assert {"diagram.svg", "comparison.svg", "comparison.html"} < {file.name for file in Path().iterdir()}
    assert doctest.testmod(astable) == (0, 3)
