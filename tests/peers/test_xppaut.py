"""`.ode` files against xppaut: those that astable reads, and those that it writes."""

import tempfile
from pathlib import Path

import numpy as np
import pytest

from harness.decks import ROOT
from harness.programs import astable, execute, simulate
from harness.tables import Array, Table, read_hdf5

# For each file, xppaut's rows and its columns after time.
FILES = {
    "lorenz": (4001, "x y z"),
    "morris_lecar": (10001, "v w calcium"),
    "rivalry": (2001, "el er il ir al ar b"),
    "coupled_spikers": (2001, "v1 u1 s1 v2 u2 s2"),
    "cable": (560, "u0 u1 u2 u3 u4 u5 u6 u7 u8 u9 ends"),
    "ring": (2001, "x0 x1 x2 x3 x4 mean"),
}

FORMULAS = [
    *("2^3^2", "2**3**2", "-a^2", "-a*b", "a^(-b)", "8/4/2", "8-4-2", "1.e1+.5e-1"),
    *("1+2<3", "a*b<4", "6/a<b", "a^b<4", "b<a^2", "-a<0", "b>a>1", "a==2", "a>=2", "a<=1+5"),
    *("1|0&0", "1+1&1", "a*b&1", "1&a*b", "1|1+1", "1+0|1", "-1&1", ".5&.5"),
    *("not(0)+1", "not(a)^0", "not(0)*b", "2*if(0)then(a)else(b)^2", "if(-.5)then(a)else(b)+1"),
    *("heav(0)", "heav(x)", "heav(-a)", "sign(x)", "sign(-a)", "mod(-1,b)", "mod(7.5,a)", "flr(-1.5)"),
    *("log(b)", "ln(b)", "log10(b)", "atan2(a,-b)", "max(a,-b)", "min(a,b)", "abs(-pi)", "sqrt(a)"),
    *("sin(a)+cos(b)*tan(a)", "asin(.3)+acos(.2)*atan(b)", "sinh(a)+cosh(b)*tanh(a)"),
]

NATIVE = """Model(
    params: { "half": "0.5 * time_constant", "time_constant": "20 ms", "E": "30 mV", "e": 2, "sum": 0.25 },
    functions: { "bend(u, V)": "clamp(u, -V, V) + exprel(-u^2) + hypot(u, 1) + asinh(-u) + 2^-1^2" },
    equations: "
        half * dV/dt = E * drive - V
        drive = later + (t > 10 ms && e != 3) + !(1 + 2 < 3) + step(t - 30 ms) + round(-e * 1.3) / 3
        later = bend(V / E, sum) / 4
        dcount/dt = 0
    ",
    events: [(crossing: "V - 25 mV", then: "V = -5 mV; count += 1")],
    initial: { "V": "-E / 3" },
    record: ["all", "drive"],
    run: (duration: "100 ms", tolerance: 1e-7),
)"""


def xppaut(text: str) -> Array:
    """Its rows. It exits with 0 whatever happens, so the caller must count them."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.ode").write_text(text)
        log = execute(["env", "--chdir", folder, "xppaut", "-silent", "model.ode"]).stdout
        output = Path(folder, "output.dat")
        assert output.exists(), log[-1000:]
        return np.loadtxt(output, ndmin=2)


def traces(model: Path) -> Table:
    return simulate(model)[0]["traces"]


def assert_agree(ours: Table, theirs: Array, columns: str) -> None:
    for name, expected in zip(columns.split(), theirs.T[1:], strict=True):
        errors = np.abs(np.interp(theirs[:, 0], ours.axis, ours.signals[name]) - expected)
        # A row may fall on the other side of a reset.
        assert np.quantile(errors, 0.995) < 2e-3 * np.ptp(expected), name


@pytest.mark.parametrize("name", FILES)
def test_files_agree(name: str) -> None:
    path, (rows, columns) = ROOT / f"tests/odes/{name}.ode", FILES[name]
    theirs = xppaut(path.read_text())
    assert len(theirs) == rows
    assert_agree(traces(path), theirs, columns)


@pytest.mark.parametrize("name", ["lorenz", "morris_lecar", "rivalry", "cable", "ring"])
def test_xppaut_runs_a_rewritten_file_alike(name: str, tmp_path: Path) -> None:
    path, written = ROOT / f"tests/odes/{name}.ode", tmp_path / "written.ode"
    astable("convert", path, written)
    ours, theirs = traces(path), xppaut(written.read_text())
    assert len(theirs) >= FILES[name][0]
    assert theirs[-1, 0] == pytest.approx(ours.axis[-1])
    assert_agree(ours, theirs, FILES[name][1])


def test_formulas_agree_as_read_and_as_written(tmp_path: Path) -> None:
    path, written = tmp_path / "formulas.ode", tmp_path / "written.ode"
    lines = [f"aux y{number}={formula}" for number, formula in enumerate(FORMULAS)]
    path.write_text("\n".join(["par a=2,b=3", "x'=0", *lines, "@ total=1,dt=.5", "done\n"]))
    astable("convert", path, written)
    signals = traces(path).signals
    ours = {formula: signals[f"y{number}"][-1] for number, formula in enumerate(FORMULAS)}
    for file, rows in [(path, 3), (written, 20_001)]:
        theirs = xppaut(file.read_text())
        assert len(theirs) == rows
        assert ours == pytest.approx(dict(zip(FORMULAS, theirs[-1, 2:], strict=True)), rel=1e-6)


def test_xppaut_runs_a_native_model(tmp_path: Path) -> None:
    model, written = tmp_path / "native.ron", tmp_path / "native.ode"
    model.write_text(NATIVE)
    astable("convert", model, written)
    ours, theirs = traces(model), xppaut(written.read_text())
    assert len(theirs) == 20_001
    assert theirs[-1, 2] > 2
    assert_agree(ours, theirs, "V count drive")


def test_noise_has_the_same_strength(tmp_path: Path) -> None:
    path = tmp_path / "noisy.ode"
    options = "@ meth=euler,total=2000,dt=.002,nout=250,bound=1e6"
    path.write_text(f"wiener w\nv'=.8-v+.5*w\nn'=0\nglobal 1 v-1 {{v=0;n=n+1}}\n{options}\ndone\n")
    ours, theirs = traces(path), xppaut(path.read_text())
    assert len(theirs) == len(ours.axis) == 4001
    assert ours.signals["v"].std() == pytest.approx(theirs[:, 1].std(), rel=0.06)
    assert ours.signals["n"][-1] == pytest.approx(theirs[-1, 2], rel=0.1)


def test_a_stored_result_repeats(tmp_path: Path) -> None:
    stored = tmp_path / "stored.h5"
    astable("run", ROOT / "tests/odes/coupled_spikers.ode", "--set", "G=0.1", "--set", "V1=-50", "-o", stored)
    first = read_hdf5(stored)["traces"].signals["v1"]
    assert first[0] == pytest.approx(-50)
    assert np.array_equal(traces(stored).signals["v1"], first)
