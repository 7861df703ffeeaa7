"""Mismatched axon-hillock cells on one core, beside ngspice.

    python benches/cells.py

The environment variable ASTABLE names the binary, by default target/release/astable.
"""

import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from time import perf_counter

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/peers"))

from harness.decks import REFERENCE_FOLDER, ROOT
from harness.programs import ASTABLE, Command
from printing import Row, print_table
from timing import median_times, one_core, wall_time

CELLS = 256
# The same spread of inputs and thresholds can be written for both programs.
SPREAD = "(mod(index * 37, 101) / 50 - 1)"


def model(size: int, has_synapses: bool) -> str:
    text = (ROOT / "models/silicon_network.ron").read_text()
    circuit = text[text.index("    circuit: (\n        subcircuits") : text.index("    network: (")]
    return f"""Model({circuit} network: (neurons: {{ "cell": (
        equations: "di_syn/dt = -i_syn / 20 us : A", spike: (when: "v(out) > 2.5 V"),
        circuit: (of: "axon_hillock", params: {{ "vn": "0.7 V + 10 mV * {SPREAD}" }}, pins: {{
            "mem": "100 nA + 10 nA * {SPREAD}{" + i_syn" * has_synapses}",
            "vdd": "5 V", "pw": "0.9 V" }})) }},
        populations: {{ "cells": (neuron: "cell", size: {size}) }}),
        record: ["cells"], measures: {{ "rate": Rate(of: "cells", bin: "10 us") }},
        run: (duration: "400 us", step: "1 us"))"""


def deck(index: int) -> str:
    spread = index * 37 % 101 / 50 - 1
    text = (REFERENCE_FOLDER / "axon_hillock.cir").read_text()
    text = text.replace("mem 100n", f"mem {100 + 10 * spread}n").replace(
        "vto=0.7", f"vto={0.7 + 0.01 * spread}"
    )
    return text.replace(".tran", ".save v(out)\n.tran")


def flat_deck() -> str:
    lines = ["All the cells"]
    for index in range(CELLS):
        cards = [
            card for card in deck(index).splitlines()[1:] if not re.match(r"\.(ic|save|tran|print|end)", card)
        ]
        lines += [
            f".subckt cell{index} mem out",
            *cards,
            ".ends",
            f"x{index} mem{index} out{index} cell{index}",
        ]
        lines += [f".ic v(mem{index})=0", f".save v(out{index})"]
    return "\n".join([*lines, ".tran 0.2u 400u", ".end", ""])


def main() -> None:
    with tempfile.TemporaryDirectory() as name, one_core():
        folder = Path(name)

        def ours(size: int, has_synapses: bool = False) -> Command:
            path = folder / f"{size}_{has_synapses}.ron"
            path.write_text(model(size, has_synapses))
            return [ASTABLE, "run", path, "--threads=1", "-o", folder / "out.h5"]

        def theirs(name: str, text: str) -> Command:
            (folder / name).write_text(text)
            return ["ngspice", "-n", "-b", "-r", folder / "out.raw", folder / name]

        each = sum(wall_time(theirs(f"{index}.cir", deck(index))) for index in range(CELLS))
        start = perf_counter()
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(theirs("flat.cir", flat_deck()), capture_output=True, timeout=each, check=True)
        flat = perf_counter() - start
        print(f"ngspice: {each:.2f} s in a run each; one deck ended or was stopped at {flat:.2f} s.\n")
        rows: list[Row] = []
        for size, has_synapses in [(CELLS, False), (CELLS, True), (1000, False), (10_000, False)]:
            command = ours(size, has_synapses)
            time = median_times([command], 2, folder)[0] if size == CELLS else wall_time(command)
            rows.append(
                {
                    "Cells": f"{size:,}" + ", with an input that can change" * has_synapses,
                    "astable, s": f"{time:.3f}",
                    "A cell, ms": f"{1e3 * time / size:.2f}",
                    "Ratio": f"{min(each, flat) / CELLS * size / time:.0f}",
                }
            )
        print_table(rows)


if __name__ == "__main__":
    main()
