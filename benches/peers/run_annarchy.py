"""ANNarchy, in ms, mV, nS and pA. It generates C++, and compiles it again only if it has changed."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from ANNarchy import STDP, Network, Neuron, Normal, PoissonPopulation, Uniform, Variable, float64

from common import Job, Report, excitatory_count, peak_megabytes, step_ms

DECAYS = ["dg_exc/dt = -g_exc*0.2", "dg_inh/dt = -g_inh*0.1"]


def connect(
    network: Any,
    cells: Any,
    weights: tuple[float, float],
    degrees: tuple[int, int] = (64, 16),
    **options: float,
) -> None:
    """A cell receives `degrees` excitatory and inhibitory synapses, on average."""
    split = excitatory_count(cells.size)
    sources = (cells[:split], cells[split:])
    for source, target, weight, degree in zip(sources, ("exc", "inh"), weights, degrees, strict=True):
        projection = network.connect(source, cells, target)
        projection.fixed_probability(probability=degree / source.size, weights=weight, **options)


def integrate_and_fire(network: Any, size: int, drive: str, weights: tuple[float, float]) -> Any:
    equations = [f"dv/dt = 0.05*({drive})", *DECAYS]
    cells = network.create(
        size, Neuron(equations=equations, spike="v > -50.0", reset="v = -60.0", refractory=5.0)
    )
    cells.v = Uniform(-60.0, -50.0)
    connect(network, cells, weights)
    return cells


def cuba(network: Any, size: int) -> Any:
    return integrate_and_fire(network, size, "g_exc - g_inh - v - 49.0", (1.62, 9.0))


def coba(network: Any, size: int) -> Any:
    return integrate_and_fire(network, size, "-40.0 - v - g_exc*v - g_inh*(v + 80.0)", (0.6, 6.7))


def cobahh(network: Any, size: int) -> Any:
    rates = [
        "u = v + 63.0",
        "am = 0.32*(13.0 - u)/(exp((13.0 - u)/4.0) - 1.0)",
        "bm = 0.28*(u - 40.0)/(exp((u - 40.0)/5.0) - 1.0)",
        "ah = 0.128*exp((17.0 - u)/18.0)",
        "bh = 4.0/(1.0 + exp((40.0 - u)/5.0))",
        "an = 0.032*(15.0 - u)/(exp((15.0 - u)/5.0) - 1.0)",
        "bn = 0.5*exp((10.0 - u)/40.0)",
        "gna = 20000.0*m*m*m*h",
        "gk = 6000.0*n*n*n*n",
    ]
    states = [
        "200.0*dv/dt = 10.0*(-60.0 - v) - g_exc*v - g_inh*(v + 80.0) - gna*(v - 50.0) - gk*(v + 90.0)",
        "dm/dt = am*(1.0 - m) - bm*m",
        "dh/dt = ah*(1.0 - h) - bh*h",
        "dn/dt = an*(1.0 - n) - bn*n",
    ]
    equations = [*rates, *(Variable(state, method="exponential") for state in states), *DECAYS]
    # A refractory period would freeze the channels. `u` is from before the step, so this is a crossing.
    cells = network.create(size, Neuron(equations=equations, spike="(v > -20.0) and (u <= 43.0)"))
    cells.v = Normal(-65.0, 5.0)
    cells.g_exc = Normal(40.0, 15.0)
    cells.g_inh = Normal(200.0, 120.0)
    connect(network, cells, (6.0, 67.0))
    return cells


def brunel(network: Any, size: int) -> Any:
    # The drive is Gaussian, with the mean and variance of the Poisson input: two events of 0.1 mV a step.
    equations = ["v = v*0.995012479 + g_exc - g_inh + Normal(0.2, 0.141421356)"]
    cells = network.create(
        size, Neuron(equations=equations, spike="v > 20.0", reset="v = 10.0", refractory=2.0)
    )
    connect(network, cells, (0.1, 0.5), (1000, 250), delays=1.5)
    return cells


def stdp(network: Any, size: int) -> Any:
    inputs = network.create(PoissonPopulation(1000, rates=15.0))
    equations = ["dv/dt = 0.1*(-74.0 - v - g_exc*v)", DECAYS[0]]
    cells = network.create(size, Neuron(equations=equations, spike="v > -54.0", reset="v = -60.0"))
    cells.v = -60.0
    rule = STDP(tau_plus=20.0, tau_minus=20.0, A_plus=0.01, A_minus=0.0105, w_max=0.01)
    network.connect(inputs, cells, "exc", rule).all_to_all(weights=Uniform(0.0, 0.01))
    return cells


def rate(network: Any, size: int) -> Any:
    cells = network.create(size, Neuron(equations=["dx/dt = 0.1*(sum(exc) - x)", "r = tanh(x)"]))
    cells.x = Normal(0.0, 1.0)
    network.connect(cells, cells, "exc").all_to_all(
        weights=Normal(0.0, 1.5 / size**0.5), allow_self_connections=True, storage_format="dense"
    )
    return cells


def adex(network: Any, size: int) -> Any:
    equations = [
        "dv/dt = 0.005*(10.0*(-65.0 - v) + 20.0*exp(0.5*(v + 50.0)) - w"
        " - g_exc*v - g_inh*(v + 80.0) + 350.0)",
        "dw/dt = 0.005*(2.0*(v + 65.0) - w)",
        *DECAYS,
    ]
    neuron = Neuron(equations=equations, spike="v > -40.0", reset=["v = -65.0", "w += 40.0"], refractory=2.0)
    cells = network.create(size, neuron)
    cells.v = Uniform(-65.0, -50.0)
    connect(network, cells, (4.0, 40.0), (80, 20), delays=1.0)
    return cells


MODELS: dict[str, Callable[[Any, int], Any]] = {
    model.__name__: model for model in (cuba, coba, cobahh, brunel, stdp, rate, adex)
}


def main() -> None:
    job = Job.from_arguments(MODELS)
    # ANNarchy reads the command line too, and looks for cmake and Python on the path.
    del sys.argv[1:]
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    job.folder.parent.mkdir(parents=True, exist_ok=True)

    network = Network(dt=step_ms(job.model), seed=job.seed)
    network.config(num_threads=1, dtype=float64)
    cells = MODELS[job.model](network, job.size)
    monitor = None if job.model == "rate" else network.monitor(cells, "spike")
    network.compile(directory=str(job.folder), silent=True)
    if job.prepare:
        return

    start = time.perf_counter()
    network.simulate(job.duration * 1000)
    seconds, megabytes = time.perf_counter() - start, peak_megabytes()
    if monitor is None:
        activity = float(np.abs(cells.r).mean())
    else:
        activity = job.spike_rate(sum(map(len, monitor.get("spike").values())))
    synapses = sum(projection.nb_synapses for projection in network.get_projections())
    Report(seconds, activity, int(synapses), megabytes).print()


if __name__ == "__main__":
    main()
