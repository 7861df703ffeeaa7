"""Networks against Brian2, spike for spike. Its side is written from the textbook equations."""

import brian2 as b2
import numpy as np
import pytest
from brian2 import ms, mV, nS, pA, second

from harness.networks import BENCHMARKS, assert_same_spikes, on_steps, rows, run_network
from harness.programs import astable

b2.prefs.codegen.target = "numpy"
b2.prefs.logging.file_log = False

STEP = 1e-4
# The largest difference between two traces, as a share of their range.
ROUNDING = 1e-9

LIF = {"threshold": "v > -50*mV", "reset": "v = -65*mV", "refractory": 2 * ms}
LIF_DELTA = """
    dv/dt = (-65*mV - v + 100*Mohm * I) / (20*ms) : volt (unless refractory)
    I : amp (constant)
"""
LIF_CURRENT = """
    dv/dt = (-65*mV - v + 100*Mohm * (I + i_exc + i_inh)) / (20*ms) : volt (unless refractory)
    di_exc/dt = -i_exc / (5*ms) : amp
    di_inh/dt = -i_inh / (10*ms) : amp
    I : amp (constant)
"""
CONDUCTANCES = """
    dg_exc/dt = -g_exc / (5*ms) : siemens
    dg_inh/dt = -g_inh / (10*ms) : siemens
    I : amp (constant)
"""
LIF_CONDUCTANCE = f"""
    dv/dt = (I - 10*nS * (v + 65*mV) - g_exc * v - g_inh * (v + 80*mV)) / (200*pF) : volt (unless refractory)
    {CONDUCTANCES}
"""
HODGKIN_HUXLEY = f"""
    dv/dt = ((I - g_exc * v - g_inh * (v + 80*mV)) / area - channels * msiemens/cm**2) / (uF/cm**2) : volt
    channels = 120 * m**3 * h * (v - 50*mV) + 36 * n**4 * (v + 77*mV) + 0.3 * (v + 54.4*mV) : volt
    dm/dt = (0.1 * (25 - V) / (exp((25 - V) / 10) - 1) * (1 - m) - 4 * exp(-V / 18) * m) / ms : 1
    dh/dt = (0.07 * exp(-V / 20) * (1 - h) - h / (exp((30 - V) / 10) + 1)) / ms : 1
    dn/dt = (0.01 * (10 - V) / (exp((10 - V) / 10) - 1) * (1 - n) - 0.125 * exp(-V / 80) * n) / ms : 1
    V = v / mV + 65 : 1
    {CONDUCTANCES}
"""


def seen_voltage(method, peak):
    """The library's equations cap the voltage at the peak, which only a method's inner stages pass."""
    return "v" if method == "euler" else f"clip(v, -1*volt, {peak})"


def neurons(size, equations, method, initial, step=STEP, **options):
    group = b2.NeuronGroup(size, equations, method=method, dt=step * second, **{"namespace": {}} | options)
    group.set_states(initial)
    return group


def synapses(source, target, table, unit, model="", **pathways):
    """Synapses with the weights `w`, from rows of source, target, weight and delay."""
    sources, targets, weights, delays = zip(*table, strict=True)
    dimension = repr(b2.get_unit(unit.dim))
    group = b2.Synapses(
        source, target, f"w : {dimension}\n{model}", dt=STEP * second, namespace={}, **pathways
    )
    group.connect(i=np.array(sources), j=np.array(targets))
    group.w = np.array(weights) * unit
    group.delay = np.array(delays) * second
    return group


def wiring(rng, sources, targets, probability, delay_steps):
    """Rows of source, target, a weight around 1, and one of the given delays."""
    return [
        (source, target, rng.uniform(0.5, 1.5), round(rng.choice(delay_steps) * STEP, 12))
        for source in range(sources)
        for target in range(targets)
        if rng.random() < probability
    ]


def connect(table):
    """A projection's wiring. One delay is given as the projection's, which takes another path than many."""
    delays = {row[3] for row in table}
    if len(delays) > 1:
        return f"connect: List({rows(table)})"
    return f"connect: List({rows(row[:3] for row in table)}), delay: {delays.pop()}"


def spike_list(rng, size, steps, hertz):
    """The same random spikes as a population of astable and as a group of Brian2."""
    at, who = np.nonzero(rng.random((steps, size)) < hertz * STEP)
    times = np.round(at * STEP, 12)
    group = b2.SpikeGeneratorGroup(size, who, times * second, dt=STEP * second)
    return f"(size: {size}, spikes: {rows(zip(who, times, strict=True))})", group


def compare(network, cells, others=(), *, variables, steps, at_least=None, measures=""):
    """Runs both, and compares the population `cells`. Gives astable's outcome and Brian2's spikes."""
    step = cells.clock.dt_
    ours = run_network(network, [f"cells.{name}" for name in variables], steps, step, measures)
    states = b2.StateMonitor(cells, variables, record=True)
    monitors = [] if at_least is None else [b2.SpikeMonitor(cells)]
    b2.Network(cells, *others, states, *monitors).run(steps * step * second, namespace={})
    states.record_single_timestep()
    for monitor in monitors:
        assert_same_spikes(ours.spikes["cells"], on_steps(monitor.t_[:], monitor.i[:], step), at_least)
    for name in variables:
        wanted = getattr(states, f"{name}_").T
        assert np.ptp(wanted) > 0
        np.testing.assert_allclose(
            ours.traces[f"cells.{name}"], wanted, rtol=0, atol=ROUNDING * np.ptp(wanted), err_msg=name
        )
    return ours


def library_cells(neuron, size, method, params, initial=""):
    return f"""
        "cells": (
            neuron: "{neuron}", size: {size}, method: "{method}",
            params: {{ {params} }}, initial: {{ {initial} }},
        )"""


@pytest.mark.parametrize(
    ("neuron", "method"),
    [
        (neuron, method)
        for neuron in ("lif_delta", "lif_current", "lif_conductance")
        for method in ("exact", "euler", "exponential_euler", "rk2", "rk4")
        if (neuron, method) != ("lif_conductance", "exact")
    ],
)
def test_leaky_neurons(neuron, method):
    equations, text, initial = {
        "lif_delta": (LIF_DELTA, "", {}),
        "lif_current": (
            LIF_CURRENT,
            '"i_exc": "900 pA", "i_inh": "-300 pA"',
            {"i_exc": 900 * pA, "i_inh": -300 * pA},
        ),
        "lif_conductance": (
            LIF_CONDUCTANCE,
            '"g_exc": "30 nS", "g_inh": "20 nS"',
            {"g_exc": 30 * nS, "g_inh": 20 * nS},
        ),
    }[neuron]
    cells = neurons(
        8, equations, method, {"v": -65 * mV, "I": (100 + 170 * np.arange(8)) * pA} | initial, **LIF
    )
    population = library_cells(neuron, 8, method, '"current": "100 pA + index * 170 pA"', text)
    compare(f"populations: {{ {population} }}", cells, variables=["v", *initial], steps=600, at_least=40)


@pytest.mark.parametrize("refractory_ms", [0, 2])
@pytest.mark.parametrize("method", ["euler", "rk2", "rk4"])
def test_adex(method, refractory_ms):
    equations = f"""
        dv/dt = (leak + upswing - w + synaptic + I) / (281*pF) : volt (unless refractory)
        synaptic = -g_exc * V - g_inh * (V + 80*mV) : amp
        leak = -30*nS * (V + 70.6*mV) : amp
        upswing = 30*nS * 2*mV * exp((V + 50.4*mV) / (2*mV)) : amp
        dw/dt = (4*nS * (V + 70.6*mV) - w) / (144*ms) : amp
        V = {seen_voltage(method, "-30*mV")} : volt
        {CONDUCTANCES}
    """
    cells = neurons(
        8,
        equations,
        method,
        {"v": -70.6 * mV, "I": (500 + 400 * np.arange(8)) * pA, "g_exc": 30 * nS, "g_inh": 20 * nS},
        threshold="v > -30*mV",
        reset="v = -70.6*mV; w += 80.5*pA",
        refractory=refractory_ms * ms,
    )
    params = f'"current": "500 pA + index * 400 pA", "refractory": "{refractory_ms} ms"'
    population = library_cells("adex", 8, method, params, '"g_exc": "30 nS", "g_inh": "20 nS"')
    compare(f"populations: {{ {population} }}", cells, variables=["v", "w"], steps=800, at_least=40)


@pytest.mark.parametrize("method", ["euler", "rk2", "rk4"])
def test_izhikevich(method):
    equations = f"""
        dv/dt = (0.04 * V**2 + 5 * V + 140 - u + I) * mV/ms : volt
        du/dt = 0.02 * (0.2 * V - u) / ms : 1
        V = {seen_voltage(method, "30*mV")} / mV : 1
        I : 1 (constant)
    """
    initial = {"v": -65 * mV, "u": -13, "I": 2 + 7 * np.arange(8)}
    cells = neurons(8, equations, method, initial, threshold="v >= 30*mV", reset="v = -65*mV; u += 8")
    population = library_cells("izhikevich", 8, method, '"current": "2 + 7 * index"')
    compare(f"populations: {{ {population} }}", cells, variables=["v", "u"], steps=1000, at_least=40)


@pytest.mark.parametrize("method", ["euler", "exponential_euler", "rk2", "rk4"])
def test_hodgkin_huxley(method):
    initial = {"v": -65 * mV, "m": 0.0529, "h": 0.5961, "n": 0.3177, "g_exc": 30 * nS, "g_inh": 20 * nS}
    cells = neurons(
        12,
        HODGKIN_HUXLEY,
        method,
        initial | {"I": 400 * np.arange(12) * pA},
        step=4e-5,
        threshold="v > 0*mV",
        refractory="v > 0*mV",
        namespace={"area": 1e-4 * b2.cm**2},
    )
    population = library_cells(
        "hodgkin_huxley", 12, method, '"current": "index * 400 pA"', '"g_exc": "30 nS", "g_inh": "20 nS"'
    )
    compare(f"populations: {{ {population} }}", cells, variables=["v", "m", "h", "n"], steps=800, at_least=25)


@pytest.mark.parametrize(
    ("method", "held"),
    [
        *((method, "v") for method in ("exact", "euler", "exponential_euler", "rk2", "rk4")),
        *((method, held) for method in ("exact", "rk4") for held in ("vw", "")),
    ],
)
def test_a_held_variable_is_read_by_another_equation(method, held):
    hold = {"v": "", "vw": 'hold: ["v", "w"]', "": "hold: []"}[held]
    # Brian2's exact update fails if the two are coupled both ways.
    feedback = "" if method == "exact" else "- w"
    flags = {name: "(unless refractory)" if name in held else "" for name in "vw"}
    equations = f"""
        dv/dt = (I - v {feedback}) / (10*ms) : 1 {flags["v"]}
        dw/dt = (0.5 * v - w) / (30*ms) : 1 {flags["w"]}
        I : 1 (constant)
    """
    initial = {"I": 2 + np.arange(8)}
    cells = neurons(
        8, equations, method, initial, threshold="v > 1", reset="v = 0.3; w += 0.1", refractory=3 * ms
    )
    network = f"""
        neurons: {{
            "cell": (
                equations: "
                    10 ms * dv/dt = 2 + index - v {feedback}
                    30 ms * dw/dt = 0.5 * v - w
                ",
                spike: (when: "v > 1", then: "v = 0.3; w += 0.1", refractory: "3 ms", {hold}),
            ),
        }},
        populations: {{ {library_cells("cell", 8, method, "")} }}"""
    compare(network, cells, variables=["v", "w"], steps=400, at_least=40)


DELAYS = {"no_delay": [0], "one_delay": [15], "many_delays": range(31)}
each_delay = pytest.mark.parametrize("delays", DELAYS)


@each_delay
@pytest.mark.parametrize(
    ("neuron", "equations", "method", "unit", "excitation", "inhibition"),
    [
        pytest.param("lif_current", LIF_CURRENT, "exact", "pA", ("i_exc", 40), ("i_inh", -120), id="current"),
        pytest.param(
            "lif_conductance", LIF_CONDUCTANCE, "euler", "nS", ("g_exc", 1), ("g_inh", 6), id="conductance"
        ),
        pytest.param("lif_delta", LIF_DELTA, "exact", "mV", ("v", 1), ("v", -3), id="delta"),
    ],
)
def test_recurrent_network(neuron, equations, method, unit, excitation, inhibition, delays):
    rng = np.random.default_rng(1)
    cells = neurons(
        50, equations, method, {"v": -65 * mV, "I": (200 + 7 * (np.arange(50) * 7 % 50)) * pA}, **LIF
    )
    groups, projections = [], []
    for first, last, (variable, weight) in ((0, 40, excitation), (40, 50, inhibition)):
        table = wiring(rng, last - first, 50, 0.2, DELAYS[delays])
        on_pre = f"{variable}_post += w"
        groups.append(synapses(cells[first:last], cells, table, weight * getattr(b2, unit), on_pre=on_pre))
        projections.append(
            f'(from: "cells[{first}:{last}]", to: "cells.{variable}",'
            f' {connect(table)}, weight: "{weight} {unit}")'
        )
    current = '"current": "200 pA + 7 pA * (index * 7 - 50 * floor(index * 7 / 50))"'
    network = f"""
        populations: {{ {library_cells(neuron, 50, method, current)} }},
        projections: [{", ".join(projections)}]"""
    variables = sorted({"v", excitation[0], inhibition[0]})
    compare(network, cells, groups, variables=variables, steps=1000, at_least=200)


@each_delay
def test_delta_synapses_onto_refractory_cells(delays):
    rng = np.random.default_rng(2)
    inputs, generator = spike_list(rng, 20, 1000, 300)
    table = wiring(rng, 20, 6, 0.7, DELAYS[delays])
    cells = neurons(6, LIF_DELTA, "exact", {"v": -65 * mV}, **LIF)
    network = f"""
        populations: {{ "inputs": {inputs}, {library_cells("lif_delta", 6, "exact", "")} }},
        projections: [(from: "inputs", to: "cells.v", {connect(table)}, weight: "2 mV")]"""
    others = [generator, synapses(generator, cells, table, 2 * mV, on_pre="v_post += w")]
    ours = compare(network, cells, others, variables=["v"], steps=1000, at_least=100)

    # Input arrives on each step from a spike to the first one after its refractory period.
    arrivals = {
        (step + round(delay / STEP), target)
        for step, neuron in ours.spikes["inputs"]
        for source, target, _, delay in table
        if source == neuron
    }
    for lag in range(22):
        assert any((step + lag, neuron) in arrivals for step, neuron in ours.spikes["cells"])


@each_delay
def test_stdp(delays):
    rng = np.random.default_rng(3)
    inputs, generator = spike_list(rng, 40, 2000, 60)
    table = wiring(rng, 40, 5, 0.8, DELAYS[delays])
    cells = neurons(5, LIF_CONDUCTANCE, "euler", {"v": -65 * mV}, **LIF)
    plastic = synapses(
        generator,
        cells,
        table,
        2 * nS,
        """
            dP/dt = -P / (20*ms) : 1 (event-driven)
            dM/dt = -M / (30*ms) : 1 (event-driven)
        """,
        on_pre="g_exc_post += w; P += 0.09; w = clip(w + M * 3*nS, 0*nS, 3*nS)",
        on_post="M -= 0.06; w = clip(w + P * 3*nS, 0*nS, 3*nS)",
    )
    network = f"""
        populations: {{ "inputs": {inputs}, {library_cells("lif_conductance", 5, "euler", "")} }},
        projections: [(
            from: "inputs", to: "cells.g_exc", name: "plastic", {connect(table)}, weight: "2 nS",
            synapse: "stdp",
            params: {{ "w_max": "3 nS", "a_plus": 0.09, "a_minus": 0.06, "tau_minus": "30 ms" }},
        )]"""
    ours = compare(
        network,
        cells,
        [generator, plastic],
        variables=["v", "g_exc"],
        steps=2000,
        at_least=50,
        measures='"final": Weights("plastic")',
    )
    wanted = {row[:2]: weight for row, weight in zip(table, plastic.w_[:], strict=True)}
    assert ours.weights["final"] == pytest.approx(wanted, rel=0, abs=ROUNDING * 3e-9)
    assert (min(wanted.values()), max(wanted.values())) == (0, float(3 * nS)), "a bound is not reached"


@each_delay
def test_depressing_synapses(delays):
    rng = np.random.default_rng(4)
    inputs, generator = spike_list(rng, 20, 1500, 80)
    table = wiring(rng, 20, 5, 0.8, DELAYS[delays])
    cells = neurons(5, LIF_CURRENT, "rk2", {"v": -65 * mV}, **LIF)
    depressing = synapses(
        generator,
        cells,
        table,
        600 * pA,
        "dR/dt = (1 - R) / (100*ms) : 1 (event-driven)",
        on_pre="i_exc_post += w * 0.3 * R; R *= 0.7",
    )
    depressing.R = 1
    network = f"""
        populations: {{ "inputs": {inputs}, {library_cells("lif_current", 5, "rk2", "")} }},
        projections: [(
            from: "inputs", to: "cells.i_exc", {connect(table)}, weight: "600 pA", synapse: "depressing",
            params: {{ "use": 0.3, "tau": "100 ms" }},
        )]"""
    compare(network, cells, [generator, depressing], variables=["v", "i_exc"], steps=1500, at_least=40)


@pytest.mark.parametrize("form", ["Matrix", "List"])
@pytest.mark.parametrize("method", ["euler", "exponential_euler", "rk4"])
def test_rate_network(method, form):
    rng = np.random.default_rng(5)
    matrix = rng.normal(0, 1.5, (20, 20)) * (rng.random((20, 20)) < (1 if form == "Matrix" else 0.3))
    targets, sources = np.nonzero(matrix)
    equations = """
        dr/dt = (1 / (1 + exp(-2 * (total - 0.2))) - r) / (10*ms) : 1
        total : 1
    """
    cells = neurons(20, equations, method, {"r": np.arange(20) / 20}, step=1e-3)
    summed = b2.Synapses(cells, cells, "w : 1\ntotal_post = w * r_pre : 1 (summed)", dt=1 * ms, namespace={})
    summed.connect(i=sources, j=targets)
    summed.w = matrix[targets, sources]
    table = matrix if form == "Matrix" else zip(sources, targets, matrix[targets, sources], strict=True)
    population = library_cells("sigmoid", 20, method, '"gain": 2, "threshold": 0.2', '"r": "index / 20"')
    network = f"""
        populations: {{ {population} }},
        projections: [(from: "cells.r", to: "cells.input", connect: {form}({rows(table)}), weight: 1)]"""
    compare(network, cells, [summed], variables=["r"], steps=200)


# Brette et al. (2007): the equations, the method, and what an excitatory and an inhibitory spike do.
BENCHMARK_CELLS = {
    "cuba": (
        """
            dv/dt = (ge + gi - (v + 49*mV)) / (20*ms) : volt (unless refractory)
            dge/dt = -ge / (5*ms) : volt
            dgi/dt = -gi / (10*ms) : volt
        """,
        "exact",
        ("ge += 1.62*mV", "gi -= 9*mV"),
    ),
    "coba": (
        """
            dv/dt = (200*pA - 10*nS * (v + 60*mV) + synaptic) / (200*pF) : volt (unless refractory)
            synaptic = -ge * v - gi * (v + 80*mV) : amp
            dge/dt = -ge / (5*ms) : siemens
            dgi/dt = -gi / (10*ms) : siemens
        """,
        "euler",
        ("ge += 6*nS", "gi += 67*nS"),
    ),
}


def benchmark_rate(name, seed, duration):
    equations, method, effects = BENCHMARK_CELLS[name]
    b2.seed(seed)
    initial = {"v": np.random.default_rng(seed).uniform(-60, -50, 4000) * mV}
    cells = neurons(
        4000, equations, method, initial, threshold="v > -50*mV", reset="v = -60*mV", refractory=5 * ms
    )
    monitor = b2.SpikeMonitor(cells, record=False)
    network = b2.Network(cells, monitor)
    for sources, effect in zip((cells[:3200], cells[3200:]), effects, strict=True):
        group = b2.Synapses(sources, cells, on_pre=effect, dt=STEP * second)
        group.connect(p=0.02)
        network.add(group)
    network.run(duration * second, namespace={})
    return monitor.num_spikes / 4000 / duration


@pytest.mark.parametrize("name", BENCHMARK_CELLS)
def test_benchmark_rates(name, tmp_path):
    """The two draw different networks, and one seed's rate may stray by more than a tenth."""
    duration = 0.25
    arguments = [
        BENCHMARKS / f"{name}.ron",
        "--duration",
        str(duration),
        "--threads",
        "1",
        "-o",
        tmp_path / "out.h5",
    ]
    ours = [astable("run", *arguments, "--seed", str(seed))["measures"]["rate"]["mean"] for seed in range(10)]
    theirs = [benchmark_rate(name, seed, duration) for seed in range(3)]
    assert np.mean(ours) == pytest.approx(np.mean(theirs), rel=0.1)
