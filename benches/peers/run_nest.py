"""NEST's built-in models, in ms, mV, nS, pA and pF.

Those with conductances use an adaptive Runge-Kutta method, so they do more work a step than the other peers.
"""

import time
from collections.abc import Callable
from typing import Any

import nest
import numpy as np

from common import Job, Report, excitatory_count, peak_megabytes, step_ms

INTEGRATE_AND_FIRE = {
    "C_m": 200.0,
    "V_th": -50.0,
    "V_reset": -60.0,
    "t_ref": 5.0,
    "tau_syn_ex": 5.0,
    "tau_syn_in": 10.0,
}


def create(model: str, size: int = 1, **parameters: float) -> Any:
    return nest.Create(model, size, parameters)


def halves(cells: Any) -> tuple[Any, Any]:
    """The excitatory cells and the inhibitory ones."""
    split = excitatory_count(len(cells))
    return cells[:split], cells[split:]


def connect(cells: Any, weights: tuple[float, float]) -> None:
    for source, weight in zip(halves(cells), weights, strict=True):
        rule = {"rule": "pairwise_bernoulli", "p": 80 / len(cells)}
        nest.Connect(source, cells, rule, {"weight": weight, "delay": 0.1})


def cuba(size: int) -> Any:
    cells = create("iaf_psc_exp", size, tau_m=20.0, E_L=-49.0, **INTEGRATE_AND_FIRE)
    cells.V_m = nest.random.uniform(-60.0, -50.0)
    connect(cells, (16.2, -90.0))
    return cells


def coba(size: int) -> Any:
    cells = create(
        "iaf_cond_exp", size, g_L=10.0, E_L=-60.0, E_ex=0.0, E_in=-80.0, I_e=200.0, **INTEGRATE_AND_FIRE
    )
    cells.V_m = nest.random.uniform(-60.0, -50.0)
    connect(cells, (6.0, -67.0))
    return cells


def cobahh(size: int) -> Any:
    cells = create("hh_cond_exp_traub", size, t_ref=3.0)
    cells.V_m = nest.random.normal(-65.0, 5.0)
    connect(cells, (6.0, -67.0))
    # This stands in for the random conductances at the start.
    kick = create("poisson_generator", rate=300.0, stop=20.0)
    nest.Connect(kick, cells, syn_spec={"weight": 6.0, "delay": 0.1})
    return cells


def brunel(size: int) -> Any:
    cells = create(
        "iaf_psc_delta", size, C_m=1.0, tau_m=20.0, t_ref=2.0, E_L=0.0, V_reset=10.0, V_m=0.0, V_th=20.0
    )
    nest.Connect(create("poisson_generator", rate=20000.0), cells, syn_spec={"weight": 0.1, "delay": 1.5})
    for source, degree, weight in zip(halves(cells), (1000, 250), (0.1, -0.5), strict=True):
        nest.Connect(
            source, cells, {"rule": "fixed_indegree", "indegree": degree}, {"weight": weight, "delay": 1.5}
        )
    return cells


def stdp(size: int) -> Any:
    inputs = create("parrot_neuron", 1000)
    nest.Connect(create("poisson_generator", rate=15.0), inputs, syn_spec={"delay": 0.1})
    membrane = {"C_m": 100.0, "g_L": 10.0, "E_L": -74.0, "V_th": -54.0, "V_reset": -60.0, "V_m": -60.0}
    cells = create("iaf_cond_exp", size, t_ref=0.0, E_ex=0.0, tau_syn_ex=5.0, tau_minus=20.0, **membrane)
    rule = {"Wmax": 0.1, "lambda": 0.01, "alpha": 1.05, "mu_plus": 0.0, "mu_minus": 0.0, "tau_plus": 20.0}
    synapse = {"synapse_model": "stdp_synapse", "weight": nest.random.uniform(0.0, 0.1), "delay": 0.1}
    nest.Connect(inputs, cells, "all_to_all", synapse | rule)
    return cells


def rate(size: int) -> Any:
    cells = create("tanh_rate_ipn", size, tau=10.0, sigma=0.0, mu=0.0, linear_summation=False)
    cells.rate = nest.random.normal(0.0, 1.0)
    weight = nest.random.normal(0.0, 1.5 / size**0.5)
    nest.Connect(
        cells, cells, "all_to_all", {"synapse_model": "rate_connection_instantaneous", "weight": weight}
    )
    return cells


MODELS: dict[str, Callable[[int], Any]] = {
    model.__name__: model for model in (cuba, coba, cobahh, brunel, stdp, rate)
}


def main() -> None:
    job = Job.from_arguments(MODELS)
    nest.verbosity = nest.VerbosityLevel.ERROR
    nest.set(resolution=step_ms(job.model), local_num_threads=1, rng_seed=job.seed, use_wfr=False)
    cells = MODELS[job.model](job.size)
    synapses = nest.num_connections
    recorder = None if job.model == "rate" else create("spike_recorder")
    if recorder is not None:
        nest.Connect(cells, recorder)
    if job.prepare:
        return

    nest.Prepare()
    start = time.perf_counter()
    nest.Run(job.duration * 1000)
    seconds = time.perf_counter() - start
    nest.Cleanup()
    activity = np.abs(np.tanh(cells.rate)).mean() if recorder is None else job.spike_rate(recorder.n_events)
    Report(seconds, float(activity), int(synapses), peak_megabytes()).print()


if __name__ == "__main__":
    main()
