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
