"""A noisy sweep by the `astable` on the path. Run it as `tests/cluster/with-slurm pytest tests/cluster`."""

import subprocess
import time

import h5py
import numpy as np
import pytest

SWEEP = "astable sweep rivalry.ron --set noise=1 --vary coupling=0..4:32 --trials 8 --duration 200s --seed 5"


def shell(line, folder):
    return subprocess.run(
        line, shell=True, cwd=folder, check=True, stdout=subprocess.PIPE, text=True
    ).stdout.strip()


def wait_until(is_ready):
    deadline = time.monotonic() + 300
    while not is_ready():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def drain(folder):
    wait_until(lambda: not shell("sleep 0.2; squeue --noheader", folder))


def content(path):
    """Every dataset's bytes and every attribute, but for where the file came from."""
    found = {}

    def add(name, item):
        for key in item.attrs.keys() - {"DIMENSION_LIST", "REFERENCE_LIST", "command", "inputs"}:
            found[name, key] = repr(np.asarray(item.attrs[key]).tolist())
        if isinstance(item, h5py.Dataset):
            found[name] = np.asarray(item[()]).tobytes()

    with h5py.File(path) as file:
        add("/", file)
        file.visititems(add)
    return found


def logs(folder):
    return "".join(log.read_text() for log in folder.glob("job/slurm-*.out"))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    shell(f"astable new rivalry && {SWEEP}", folder)
    found = content(folder / "rivalry.h5")
    assert len(set(np.frombuffer(found["sweep/dominance.mean"]))) > 100
    return found


@pytest.fixture
def folder(tmp_path):
    shell(f"astable new rivalry && {SWEEP} --slurm job --shards 4", tmp_path)
    return tmp_path


@pytest.mark.parametrize("submit", ["sbatch", "bash"])
def test_four_shards_merge_into_the_bits_of_the_whole(whole, folder, submit):
    shell(f"{submit} job/sweep.sbatch", folder)
    drain(folder)
    assert content(folder / "job/rivalry.h5") == whole
    assert logs(folder).count("rivalry.h5") == 1


@pytest.mark.parametrize("kill", ["scancel", "scancel --full --signal=KILL"])
def test_so_they_do_after_a_task_is_killed_and_resubmitted(whole, folder, kill):
    array = shell("sbatch --parsable job/sweep.sbatch", folder)
    wait_until(lambda: any(rows.stat().st_size for rows in folder.glob("job/shard-2.*.progress/rows")))
    shell(f"{kill} {array}_2", folder)
    drain(folder)
    assert "shard 2 of 4 is missing" in logs(folder)
    assert not (folder / "job/rivalry.h5").exists()
    shell("sbatch --array=2 job/sweep.sbatch", folder)
    drain(folder)
    assert "of them from an earlier run" in logs(folder)
    assert content(folder / "job/rivalry.h5") == whole
