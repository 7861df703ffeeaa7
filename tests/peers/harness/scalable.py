"""Decks of any size."""

import itertools
import math

GOLDEN_FRACTION = 0.6180339887


def grid(nodes: int) -> str:
    """A square of multivibrators, eight nodes each, whose outputs are tied to their neighbours'."""
    side = round(math.sqrt(nodes / 8))
    lines = [f"{side}x{side} resistively coupled Lehky multivibrators", "vcc vcc 0 12"]
    for row, column in itertools.product(range(side), repeat=2):
        cell = f"{row}_{column}"
        # Detuned by up to 5% either way, evenly and without a random generator.
        detuning = 1 + 0.1 * ((row * side + column) * GOLDEN_FRACTION % 1 - 0.5)
        for eye, other_eye in ("ab", "ba"):
            own, other = eye + cell, other_eye + cell
            lines += [
                f"rc{own} vcc {own} 1k",
                f"q{own} {own} g{own} 0 em",
                f"rb{own} vcc g{own} 330k",
                f"rx{own} {own} g{other} 91k",
                f"c{own} {own} m{own} {10 * detuning:.5f}u",
                f"rf{own} m{own} g{other} 2.2k",
                f"rd{own} {own} k{own} 2.2k",
                f"d{own} k{own} 0 led",
                f"cs{own} {own} 0 1n",
            ]
            if row + 1 < side:
                lines.append(f"rv{own} {own} {eye}{row + 1}_{column} 100k")
            if column + 1 < side:
                lines.append(f"rh{own} {own} {eye}{row}_{column + 1} 100k")
        lines.append(f".ic v(a{cell})=8 v(b{cell})=0 v(ma{cell})=0 v(mb{cell})=0")
    lines += [
        ".model em npn(is=1e-14 bf=100 br=2)",
        ".model led d(is=1e-18 n=2)",
        f".tran 10m {3 if nodes < 5000 else 1.2} uic",
    ]
    return _finished(lines, f"v(a0_0) v(a{side // 2}_{side // 2})")


def mesh(nodes: int) -> str:
    """A square of resistors, with a capacitor at each node and a pulse into one corner."""
    side = round(math.sqrt(nodes))
    duration = side * side * 4e-6
    edge = duration / 100
    lines = [
        f"{side}x{side} RC mesh driven at one corner",
        f"vs s 0 pulse(0 1 0 {edge:g} {edge:g} {duration / 2:g} {2 * duration:g})",
        "rs s n0_0 100",
    ]
    for row, column in itertools.product(range(side), repeat=2):
        cell = f"{row}_{column}"
        lines.append(f"c{cell} n{cell} 0 1n")
        if row + 1 < side:
            lines.append(f"rv{cell} n{cell} n{row + 1}_{column} 1k")
        if column + 1 < side:
            lines.append(f"rh{cell} n{cell} n{row}_{column + 1} 1k")
    lines.append(f".tran {duration / 200:g} {duration:g}")
    return _finished(lines, f"v(n1_1) v(n{side - 1}_{side - 1})")


def ladder(elements: int) -> str:
    """A resistor ladder, whose matrix has no fill, so that its cost is that of reading it."""
    lines = [f"Ladder of {elements} elements", "vs n0 0 1", "rend n0 0 1k"]
    for rung in range(1, elements // 2):
        lines += [f"rs{rung} n{rung - 1} n{rung} 1", f"rp{rung} n{rung} 0 1g"]
    return "\n".join([*lines, ".op", ".end", ""])


def named(name: str) -> str:
    """The deck called `grid_100`, `mesh_1000`, `ladder_100000` and so on."""
    kind, size = name.split("_")
    return {"grid": grid, "mesh": mesh, "ladder": ladder}[kind](int(size))


def _finished(lines: list[str], signals: str) -> str:
    return "\n".join([*lines, f".save {signals}", f".print tran {signals}", ".end", ""])
