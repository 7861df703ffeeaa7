"""Training on one core, beside numba and PyTorch.

    benches/peers/install
    python benches/learning.py

The environment variables ASTABLE and PEERS name the binary and the peers' installation.
"""

import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/peers"))

from harness.decks import ROOT
from harness.programs import ASTABLE, Command, astable, execute
from printing import Row, print_table
from timing import median_times, one_core

PYTHON = Path(f"{os.environ.get('PEERS', ROOT / 'target/peers')}-learning").absolute() / "bin/python"
PRESENTATIONS = 32_768


def race(case: str, model: str, settings: list[str], peer: list[str], repeats: int) -> Row:
    arguments = [
        "train",
        ROOT / f"models/{model}.ron",
        "--threads=1",
        "-o",
        "out.h5",
        *(f"--set={each}" for each in settings),
    ]
    ours = min(astable(*map(str, arguments))["stats"]["run_s"] for _ in range(repeats))
    theirs = float(execute([PYTHON, ROOT / "benches/peers/run_learning.py", *peer]).stdout)
    times = {"astable, ms": f"{1e3 * ours:.1f}", "Peer, ms": f"{1e3 * theirs:.1f}"}
    return {"Training": case, "Peer": peer[0]} | times | {"Ratio": f"{theirs / ours:.2f}"}


@one_core()
def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        rows = [race("122-27-24, one by one", "shading", [], ["numba"], 10)]
        for hidden, batch in ((32, 32), (128, 128), (512, 256)):
            settings = [f"hidden={hidden}", f"train.batch={batch}", f"images={PRESENTATIONS}", "passes=1"]
            peer = ["torch", *map(str, (hidden, batch, PRESENTATIONS))]
            rows.append(
                race(
                    f"366-{hidden}-{hidden}-120, batches of {batch}", "shading_multiscale", settings, peer, 3
                )
            )
        print_table(rows)
        whole: Command = [ASTABLE, "train", ROOT / "models/shading.ron", "-o", "out.h5"]
        (seconds,) = median_times([whole], 2, Path(folder))
        print(f"`astable train models/shading.ron` takes {seconds:.3f} s in all.")


if __name__ == "__main__":
    main()
