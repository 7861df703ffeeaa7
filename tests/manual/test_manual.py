"""The manual's examples, with the `astable` on the path, beside the bundled models and made-up data.

A block whose fence names a file is written to it. Any other whole model is run, as are Python and the
commands that start with `astable`. The last commands must have printed the words of an `output` block.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PAGES = {
    str(page.relative_to(ROOT)): page.read_text() for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
}
FENCE = re.compile(r"(?ms)^```(\w+) ?(\S*)\n(.*?)^```")


def shell(script, folder):
    done = subprocess.run(["bash", "-ec", script], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
    return done.stdout


def table(path, header, *columns):
    np.savetxt(path, np.column_stack(columns), "%.6g", ",", header=header, comments="")


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("samples"), np.random.default_rng(0)
    listed = json.loads(shell("astable new --json", folder))
    shell("\n".join(f"astable new {name}" for name in listed["models"] | listed["comparisons"]), folder)
    shutil.copy(ROOT / "tests/decks/common_emitter.cir", folder / "amplifier.cir")
    shutil.copytree(ROOT / "tests/decks/parts", folder / "parts")
    shutil.copy(ROOT / "tests/odes/morris_lecar.ode", folder)
    shutil.copy(ROOT / "docs/shading.png", folder / "photo.png")
    (folder / "filter.cir").write_text(
        "filter\nv1 in 0 pulse(0 1)\nr1 in out 1k\nc1 out 0 10n\n.tran 1u 1m\n"
    )
    time = np.linspace(0, 1e-3, 200)
    table(folder / "step.csv", "time,CH2", time, 1 - np.exp(-time / 1e-4))
    shell(
        "astable run astable.ron --set 'run.sample=1 ms' -o scope.h5 && astable convert scope.h5 scope.csv",
        folder,
    )
    row = np.arange(800)
    contrast = 0.5 + row // 400 / 2
    durations = random.gamma(4, 0.3 / contrast**0.5)
    table(
        folder / "reports.csv",
        "Observer,Block,Contrast,State,Duration",
        row * 0,
        row // 100,
        contrast,
        row % 2,
        durations,
    )
    inputs = random.random((200, 2))
    table(folder / "flowers.csv", "length,width,kind", inputs, inputs[:, 0] > inputs[:, 1])
    table(folder / "new.csv", "length,width", inputs[:5])
    return folder


@pytest.mark.parametrize("page", sorted(page for page, text in PAGES.items() if FENCE.search(text)))
def test_the_examples_run(page, samples, tmp_path):
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    if page == "docs/results.md":
        shell("astable run astable.ron && astable run cuba.ron", tmp_path)
    printed = ""
    for language, name, text in FENCE.findall(PAGES[page]):
        if name:
            (tmp_path / name).write_text(text)
        elif language == "sh":
            lines = text.replace("\\\n", "").splitlines()
            printed = shell("\n".join(line for line in lines if line.startswith("astable ")), tmp_path)
        elif language == "output":
            assert " ".join(text.split()) in " ".join(printed.split())
        elif language == "python":
            (tmp_path / "example.py").write_text(text)
            shell(f"{sys.executable} example.py", tmp_path)
        elif command := {"Model": "run", "Comparison": "compare"}.get(text.partition("(")[0]):
            (tmp_path / "example.ron").write_text(text)
            shell(f"astable {command} example.ron", tmp_path)


@pytest.mark.parametrize("page", sorted(PAGES))
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", PAGES[page])
    for path, anchor in re.findall(r"\]\((?!https:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ], path
