"""The extension at its full size, pictures, and the files of a training in other readers."""

import struct
import zlib

import h5py
import numpy as np
import pytest
import xarray

from harness.decks import ROOT
from harness.programs import astable


@pytest.fixture(scope="module")
def multiscale(tmp_path_factory):
    path = tmp_path_factory.mktemp("learning") / "multiscale.h5"
    return path, astable("train", ROOT / "models/shading_multiscale.ron", "--seed=2027", "-o", path)


def write_png(path, intensities):
    """In 8-bit grey."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + row.tobytes() for row in np.round(255 * intensities).astype("u1"))
    header = struct.pack(">IIBBBBB", *intensities.shape[::-1], 8, 0, 0, 0, 0)
    parts = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + parts)


def test_three_scales_and_overlapping_tuning_give_curvature(multiscale):
    measures = multiscale[1]["measures"]
    found = measures["decoding"]
    assert measures["test"]["mean"] >= 0.97
    assert found["sign"] >= 0.985
    assert found["orientation_error"] <= 1.5
    assert max(found["smaller_error"], found["larger_error"]) <= 0.06


@pytest.mark.parametrize(("sign", "scale"), [(1, 40), (-1, 100)])
def test_a_picture_gives_its_curvature_where_the_network_can_know_it(multiscale, sign, scale, tmp_path):
    rows, columns = np.mgrid[: 4 * scale, : 5 * scale]
    x, y, angle = columns / scale - 2, 1.5 - rows / scale, np.radians(120)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    slope_y, slope_x = np.gradient(-sign * (5 * along**2 + 15 * across**2) / 2, -1 / scale, 1 / scale)
    lit = (0.8 - 0.1 * slope_x - 0.59 * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
    write_png(tmp_path / "bump.png", 0.5 + 0.5 * lit)
    arguments = [tmp_path / "bump.png", f"--pixels-per-degree={scale}", "--plot", tmp_path / "map.svg"]
    astable("apply", multiscale[0], *arguments, "-o", tmp_path / "map.h5")
    found = xarray.load_dataset(tmp_path / "map.h5", group="probes/map", engine="h5netcdf")
    top = found.sel(row=1.5 * scale, column=2 * scale, method="nearest")
    assert [float(top["smaller"]), float(top["larger"])] == pytest.approx([5 * sign, 15 * sign], rel=0.2)
    assert float(top["orientation"]) == pytest.approx(120, abs=5)
    assert float((found["sign"] == -sign).mean()) < 0.02


def test_examples_come_from_hdf5_and_numpy_gets_the_same_answers_from_the_weights(tmp_path):
    inputs = np.random.default_rng(1).uniform(-1, 1, (600, 2, 2))
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file.create_dataset("inputs", data=inputs.astype("f4"), compression="gzip")
        file["more/targets"] = (inputs[:, 0, 0] * inputs[:, 1, 1] > 0).astype("u1")
    (tmp_path / "model.ron").write_text("""Model(train: (
        task: Examples(rows: "data.h5/inputs", targets: "data.h5/more/targets"),
        layers: [(size: 20, unit: "tanh"), (unit: "logistic")], rule: Adam(rate: 0.02), presentations: 1e5,
    ))""")
    report = astable("train", tmp_path / "model.ron", "-o", tmp_path / "out.h5")
    assert report["measures"]["test"]["pooled"] > 0.9
    applied = astable(
        "apply", tmp_path / "out.h5", tmp_path / "data.h5/inputs", "-o", tmp_path / "applied.h5"
    )
    hidden, output = (
        xarray.load_dataset(tmp_path / "out.h5", group=f"weights/{layer}", engine="netcdf4")
        for layer in ("hidden", "output")
    )
    assert hidden["weights"].dims == ("unit", "source")
    activity = np.tanh(inputs.reshape(600, 4) @ hidden["weights"].values.T + hidden["biases"].values)
    sums = activity @ output["weights"].values.T + output["biases"].values
    np.testing.assert_allclose(applied["outputs"], 1 / (1 + np.exp(-sums)), atol=1e-5)


@pytest.mark.parametrize("kind", ["i8", "u1", "f4", "?"])
def test_examples_of_any_numeric_type(tmp_path, kind):
    inputs = np.random.default_rng(1).integers(0, 2, (200, 3))
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["x"], file["y"] = inputs.astype(kind), inputs[:, 1].astype(kind)
    (tmp_path / "model.ron").write_text(
        """Model(train: (task: Examples(rows: "data.h5/x", targets: "data.h5/y", classes: true),
        layers: [(unit: "logistic")], rule: Adam(rate: 0.1), presentations: 5000))"""
    )
    assert (
        astable("train", tmp_path / "model.ron", "-o", tmp_path / "out.h5")["measures"]["test"]["accuracy"]
        == 1
    )
