"""Where the decks are, and edited copies of them."""

import re
from pathlib import Path

from . import scalable

ROOT = Path(__file__).resolve().parents[3]
NETLISTS = ROOT / "netlists"
FLAGSHIP = NETLISTS / "astable.ron"
UNTUNED_FOLDER = ROOT / "tests/decks"
REFERENCE_FOLDER = UNTUNED_FOLDER / "reference"
REFERENCE = sorted(REFERENCE_FOLDER.glob("*.cir"))
UNTUNED = sorted(UNTUNED_FOLDER.glob("*.cir"))


def locate(name: str, folder: Path) -> Path:
    """The reference deck of this name, or else the scalable one, written into `folder`."""
    deck = REFERENCE_FOLDER / f"{name}.cir"
    if not deck.exists():
        deck = folder / deck.name
        deck.write_text(scalable.named(name))
    return deck


def portable(deck: Path) -> str:
    """A deck's text, with paths that still hold in another folder."""
    return re.sub(r"(?m)^(\.include|\.lib) ", lambda card: f"{card[0]}{deck.parent}/", deck.read_text())


def with_cards(text: str, *cards: str) -> str:
    title, rest = text.split("\n", 1)
    return "\n".join([title, *cards, rest])
