"""The benchmark networks in Brian2. Each gives the observed group first, and then its other objects."""

from collections.abc import Callable
from typing import Any

from brian2 import Hz, NeuronGroup, PoissonGroup, PoissonInput, Synapses, ms, mV

from common import excitatory_count

INTEGRATE_AND_FIRE = {"threshold": "v > -50*mV", "reset": "v = -60*mV", "refractory": 5 * ms}


def recurrent(
    cells: Any, excite: str, inhibit: str, degrees: tuple[int, int] = (64, 16), delay: Any = None
) -> list[Any]:
    """A cell receives `degrees` excitatory and inhibitory synapses, on average."""
    split = excitatory_count(len(cells))
    objects = [cells]
    for source, action, degree in zip(
        (cells[:split], cells[split:]), (excite, inhibit), degrees, strict=True
    ):
        synapses = Synapses(source, cells, on_pre=action, delay=delay)
        synapses.connect(p=degree / len(source))
        objects.append(synapses)
    return objects


def cuba(size: int) -> list[Any]:
    equations = """
        dv/dt = (ge + gi - v - 49*mV)/(20*ms) : volt (unless refractory)
        dge/dt = -ge/(5*ms) : volt
        dgi/dt = -gi/(10*ms) : volt"""
    cells = NeuronGroup(size, equations, method="exact", **INTEGRATE_AND_FIRE)
    cells.v = "(-60 + 10*rand())*mV"
    return recurrent(cells, "ge_post += 1.62*mV", "gi_post -= 9*mV")


def coba(size: int) -> list[Any]:
    equations = """
        dv/dt = (-40*mV - v - ge*v - gi*(v + 80*mV))/(20*ms) : volt (unless refractory)
        dge/dt = -ge/(5*ms) : 1
        dgi/dt = -gi/(10*ms) : 1"""
    cells = NeuronGroup(size, equations, method="euler", **INTEGRATE_AND_FIRE)
    cells.v = "(-60 + 10*rand())*mV"
    return recurrent(cells, "ge_post += 0.6", "gi_post += 6.7")


def cobahh(size: int) -> list[Any]:
    equations = """
        dv/dt = -(10*nS*(v + 60*mV) + ge*v + gi*(v + 80*mV)
                  + 20*uS*m*m*m*h*(v - 50*mV) + 6*uS*n*n*n*n*(v + 90*mV))/(200*pF) : volt
        u = v/mV + 63 : 1
        dm/dt = (1.28/exprel((13 - u)/4)*(1 - m) - 1.4/exprel((u - 40)/5)*m)/ms : 1
        dh/dt = (0.128*exp((17 - u)/18)*(1 - h) - 4/(1 + exp((40 - u)/5))*h)/ms : 1
        dn/dt = (0.16/exprel((15 - u)/5)*(1 - n) - 0.5*exp((10 - u)/40)*n)/ms : 1
        dge/dt = -ge/(5*ms) : siemens
        dgi/dt = -gi/(10*ms) : siemens"""
    cells = NeuronGroup(
        size, equations, threshold="v > -20*mV", refractory=3 * ms, method="exponential_euler"
    )
    cells.v = "(-65 + 5*randn())*mV"
    cells.ge = "(40 + 15*randn())*nS"
    cells.gi = "(200 + 120*randn())*nS"
    return recurrent(cells, "ge_post += 6*nS", "gi_post += 67*nS")


def brunel(size: int) -> list[Any]:
    equation = "dv/dt = -v/(20*ms) : volt (unless refractory)"
    cells = NeuronGroup(
        size, equation, threshold="v > 20*mV", reset="v = 10*mV", refractory=2 * ms, method="exact"
    )
    drive = PoissonInput(cells, "v", 1000, 20 * Hz, 0.1 * mV)
    return [*recurrent(cells, "v_post += 0.1*mV", "v_post += -0.5*mV", (1000, 250), 1.5 * ms), drive]


def stdp(size: int) -> list[Any]:
    inputs = PoissonGroup(1000, 15 * Hz)
    equations = """
        dv/dt = (-74*mV - v - ge*v)/(10*ms) : volt
        dge/dt = -ge/(5*ms) : 1"""
    cells = NeuronGroup(size, equations, threshold="v > -54*mV", reset="v = -60*mV", method="euler")
    cells.v = -60 * mV
    traces = """
        w : 1
        dup/dt = -up/(20*ms) : 1 (event-driven)
        ddown/dt = -down/(20*ms) : 1 (event-driven)"""
    synapses = Synapses(
        inputs,
        cells,
        traces,
        on_pre="ge_post += w; up += 1e-4; w = clip(w - down, 0, 0.01)",
        on_post="down += 1.05e-4; w = clip(w + up, 0, 0.01)",
    )
    synapses.connect()
    synapses.w = "0.01*rand()"
    return [cells, inputs, synapses]


def rate(size: int) -> list[Any]:
    cells = NeuronGroup(size, "dx/dt = (drive - x)/(10*ms) : 1\ndrive : 1\nr : 1", method="euler")
    cells.x = "randn()"
    cells.r = "tanh(x)"
    cells.run_regularly("r = tanh(x)", when="end")
    synapses = Synapses(cells, cells, "w : 1\ndrive_post = w*r_pre : 1 (summed)")
    synapses.connect()
    synapses.w = f"{1.5 / size**0.5}*randn()"
    return [cells, synapses]


def adex(size: int) -> list[Any]:
    equations = """
        dv/dt = (10*nS*(-65*mV - v) + 20*pA*exp((v + 50*mV)/(2*mV)) - w
                 - ge*v - gi*(v + 80*mV) + 350*pA)/(200*pF) : volt (unless refractory)
        dw/dt = (2*nS*(v + 65*mV) - w)/(200*ms) : amp (unless refractory)
        dge/dt = -ge/(5*ms) : siemens
        dgi/dt = -gi/(10*ms) : siemens"""
    cells = NeuronGroup(
        size,
        equations,
        threshold="v > -40*mV",
        reset="v = -65*mV; w += 40*pA",
        refractory=2 * ms,
        method="euler",
    )
    cells.v = "(-65 + 15*rand())*mV"
    return recurrent(cells, "ge_post += 4*nS", "gi_post += 40*nS", (80, 20), 1 * ms)


MODELS: dict[str, Callable[[int], list[Any]]] = {
    model.__name__: model for model in (cuba, coba, cobahh, brunel, stdp, rate, adex)
}
