"""Brian2 in C++ standalone mode, with its default compiler flags.

The compiled program takes its duration and seed from the environment, so one build serves every run.
"""

import os
import re
import subprocess
from pathlib import Path

from common import Job, Report, peak_megabytes, step_ms

MODELS = ("cuba", "coba", "cobahh", "brunel", "stdp", "rate", "adex")
DEFINITIONS = Path(__file__).with_name("brian2_models.py")

BEFORE_LOOP = "auto loop_start = std::chrono::steady_clock::now();"
# The arrays that Brian2 saves at the end reach a gigabyte, and only a cold run is timed with them.
AFTER_LOOP = """{{
    std::chrono::duration<double> loop = std::chrono::steady_clock::now() - loop_start;
    double activity = 0;
    for (int index = 0; index < {size}; index++) activity += std::fabs(brian::{activity}[index]);
    std::ofstream("loop.txt") << loop.count() << " " << long(0 {synapses}) << " " << std::fixed << activity;
    std::ofstream("status.txt") << std::ifstream("/proc/self/status").rdbuf();
    if (std::getenv("SKIP_SAVING")) std::_Exit(0);
}}"""


def replace_once(text: str, pattern: str, replacement: str) -> str:
    text, count = re.subn(pattern, replacement, text)
    if count != 1:
        raise SystemExit(f"Brian2's main.cpp has `{pattern}` {count} times, not once; is this version 2.10?")
    return text


def build(job: Job) -> None:
    # Importing Brian2 takes longer than many runs, and a compiled program does not need it.
    import brian2

    import brian2_models

    brian2.set_device("cpp_standalone", build_on_run=False)
    brian2.prefs.devices.cpp_standalone.extra_make_args_unix = ["-j1"]
    brian2.prefs.codegen.cpp.headers += ["<chrono>", "<cstdlib>", "<fstream>"]
    brian2.seed(123456789)
    brian2.defaultclock.dt = step_ms(job.model) * brian2.ms
    cells, *others = brian2_models.MODELS[job.model](job.size)
    if job.model == "rate":
        activity = cells.variables["r"]
    else:
        others.append(brian2.SpikeMonitor(cells))
        activity = others[-1].variables["count"]

    device = brian2.get_device()
    counts = [each.variables["N"] for each in others if isinstance(each, brian2.Synapses)]
    synapses = "".join(f" + brian::{device.get_array_name(count)}[0]" for count in counts)
    device.insert_code("before_network_run", BEFORE_LOOP)
    device.insert_code(
        "after_network_run",
        AFTER_LOOP.format(size=job.size, activity=device.get_array_name(activity), synapses=synapses),
    )
    brian2.Network(cells, others).run(1 * brian2.second, namespace={})
    device.build(directory=str(job.folder), compile=False, run=False)

    main = job.folder / "main.cpp"
    text = replace_once(main.read_text(), r"123456789L?", 'std::atol(std::getenv("SEED"))')
    main.write_text(replace_once(text, r"\.run\(1\.0,", '.run(std::atof(std::getenv("DURATION")),'))
    device.compile_source(str(job.folder), "unix", debug=False, clean=False)


def main() -> None:
    job = Job.from_arguments(MODELS)
    stamp, source = job.folder / "built_from.txt", f"{job.model} {job.size}\n{DEFINITIONS.read_text()}"
    environment = os.environ | {"SEED": str(job.seed), "DURATION": str(job.duration)}
    if stamp.exists() and stamp.read_text() == source:
        environment["SKIP_SAVING"] = "1"
    else:
        build(job)
        stamp.write_text(source)
    if job.prepare:
        return
    subprocess.run([job.folder / "main"], cwd=job.folder, env=environment, check=True)
    seconds, synapses, activity = map(float, (job.folder / "loop.txt").read_text().split())
    rate = activity / job.size if job.model == "rate" else job.spike_rate(activity)
    Report(seconds, rate, int(synapses), peak_megabytes(job.folder / "status.txt")).print()


if __name__ == "__main__":
    main()
