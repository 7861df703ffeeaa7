"""Default settings against ngspice at tight tolerances."""

import re

import pytest

from harness import compare, decks, random_circuits
from harness.programs import ngspice_measures, simulate

MEASURED = [deck for deck in decks.UNTUNED if ".meas" in deck.read_text()]


def assert_agrees(deck):
    text = decks.portable(deck)
    result, _ = simulate(deck)
    reference, _ = compare.converged(text, result)
    assert not compare.beyond(compare.errors(result, reference, compare.tolerance_for(text)))


@pytest.mark.parametrize("deck", decks.UNTUNED, ids=lambda deck: deck.stem)
def test_every_signal(deck):
    assert_agrees(deck)


@pytest.mark.parametrize("seed", range(60))
def test_random_circuit(seed, tmp_path):
    deck = tmp_path / "random.cir"
    deck.write_text(random_circuits.deck(seed))
    assert_agrees(deck)


@pytest.mark.parametrize("deck", MEASURED, ids=lambda deck: deck.stem)
def test_measures(deck):
    text = decks.portable(deck)
    result, report = simulate(deck)
    _, tight = compare.converged(text, result)
    tolerance = compare.Tolerance()
    share = tolerance.time if re.search(r"(?m)^\.tran", text) else tolerance.steady
    measured = {name: measure["value"] for name, measure in report["measures"].items()}
    assert measured == pytest.approx(ngspice_measures(tight), rel=share, abs=0)
