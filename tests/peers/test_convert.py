"""Models between RON and SPICE, and results to ngspice's rawfile."""

import numpy as np
import pytest

from harness import compare, decks, expected
from harness.programs import astable, ngspice, ngspice_log, simulate
from harness.tables import read_hdf5, read_raw


def assert_same(result, wanted, tolerance):
    assert result.keys() == wanted.keys()
    for kind, table in wanted.items():
        np.testing.assert_allclose(result[kind].axis, table.axis, rtol=tolerance)
        for name, values in table.signals.items():
            allowed = tolerance * np.abs(values).max()
            np.testing.assert_allclose(result[kind].signals[name], values, rtol=0, atol=allowed, err_msg=name)


@pytest.mark.parametrize("deck", decks.REFERENCE + decks.UNTUNED, ids=lambda deck: deck.stem)
def test_a_deck_survives_ron_and_back(deck, tmp_path):
    wanted, wanted_report = simulate(deck)
    source = deck
    for converted in (tmp_path / "model.ron", tmp_path / "back.cir"):
        astable("convert", source, converted)
        result, report = simulate(converted)
        assert_same(result, wanted, 1e-9)
        assert report["measures"].keys() == wanted_report["measures"].keys()
        for name, measure in wanted_report["measures"].items():
            assert report["measures"][name] == pytest.approx(measure, rel=1e-9, abs=0)
        source = converted


@pytest.mark.parametrize("model", sorted(decks.NETLISTS.glob("*.ron")), ids=lambda model: model.stem)
def test_a_bundled_netlist_runs_in_ngspice(model, tmp_path):
    deck = tmp_path / "model.cir"
    astable("convert", model, deck)
    result, _ = simulate(model)
    ours, theirs = result["traces"], ngspice(deck.read_text())["traces"]
    assert theirs.axis[-1] == pytest.approx(ours.axis[-1])
    # At its default tolerances ngspice misses the timing, but not the levels between which the outputs swing.
    for name in ("v(a)", "v(b)"):
        levels = [
            np.quantile(
                np.interp(np.linspace(0, trace.axis[-1], 5000), trace.axis, trace.signals[name]), [0.1, 0.9]
            )
            for trace in (ours, theirs)
        ]
        np.testing.assert_allclose(*levels, atol=0.05 * ours.signals[name].max())


def test_the_converted_flagship_is_the_same_circuit_to_ngspice(tmp_path):
    deck = tmp_path / "model.cir"
    astable("convert", decks.FLAGSHIP, deck)
    tight = compare.tightened(deck.read_text(), 20, 2)
    period = expected.observe(ngspice(tight)["traces"], expected.FLAGSHIP_PERIOD)
    assert period == pytest.approx(expected.FLAGSHIP_PERIOD["value"], rel=1e-3)


@pytest.mark.parametrize("name", ["cmos_ota", "bjt_curves", "sallen_key", "relay"])
def test_ngspice_loads_an_exported_result(name, tmp_path):
    stored, exported, rewritten = (tmp_path / file for file in ("out.h5", "out.raw", "again.raw"))
    astable("run", decks.UNTUNED_FOLDER / f"{name}.cir", "-o", stored)
    astable("convert", stored, exported)
    script = f"""Loads every plot and writes it again
.control
load {exported}
set appendwrite
foreach plot $plots
  strcmp differs $plot const
  if $differs <> 0
    setplot $plot
    write {rewritten}
  end
end
quit
.endc
.end
"""
    ngspice_log(script)
    assert_same(read_raw(rewritten), read_hdf5(stored), 0)


EKV_RING = """Model(
    inputs: { "supply": Pwl(points: [(0, "0.5 V"), ("1 us", "0.9 V")]) },
    circuit: (
        parts: { "n": NmosEkv(vto: "0.5 V", kp: "110u", cgdo: "1n"),
            "p": PmosEkv(vto: "-0.5 V", kp: "45u", lambda: 0.1) },
        subcircuits: { "inverter": (pins: ["in", "out", "vdd"], elements: {
            "mn": Mosfet(drain: "out", gate: "in", source: "0", bulk: "0", part: "n", w: "4u", l: "2u"),
            "mp": Mosfet(drain: "out", gate: "in", source: "vdd", bulk: "vdd", part: "p", w: "8u", l: "2u"),
            "c": Capacitor(between: ("out", "0"), value: "1 pF") }) },
        elements: {
            "vdd": Voltage(plus: "vdd", minus: "0", wave: Expression("supply")),
            "x1": Instance(of: "inverter", pins: ["a", "b", "vdd"]),
            "x2": Instance(of: "inverter", pins: ["b", "c", "vdd"]),
            "x3": Instance(of: "inverter", pins: ["c", "a", "vdd"]) }),
    initial: { "v(a)": "0.5 V" },
    measures: { "cycle": Waveform(signal: "v(a)", skip: "2 us") },
    run: (duration: "4 us"))"""


@pytest.mark.parametrize(
    ("name", "signal", "level"),
    [("hybrid_rivalry", "v(a)", 4), ("rivalry", "v(left_r)", 0.5), ("ekv_ring", "v(a)", 0.45)],
)
def test_ngspice_agrees_on_the_period_of_an_exported_model(name, signal, level, tmp_path):
    (tmp_path / "ekv_ring.ron").write_text(EKV_RING)
    model = (tmp_path if name == "ekv_ring" else decks.ROOT / "models") / f"{name}.ron"
    astable("convert", model, tmp_path / "deck.cir")
    traces = ngspice((tmp_path / "deck.cir").read_text())["traces"]
    time, value = traces.axis, traces.signals[signal] - level
    rows = np.flatnonzero((value[:-1] < 0) & (value[1:] >= 0) & (time[1:] > time[-1] / 2))
    rises = time[rows] - value[rows] * np.diff(time)[rows] / np.diff(value)[rows]
    (measure,) = simulate(model)[1]["measures"].values()
    assert np.diff(rises).mean() == pytest.approx(measure["period"], rel=2e-3)
