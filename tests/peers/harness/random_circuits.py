"""Seeded random decks.

A deck is a few random networks of resistors, capacitors, inductors and diodes. A source drives the first, and
each other is driven from an earlier one through a transistor or a controlled source. With no loop round two
such stages, there is one operating point and no chaos, so two simulators must agree.
"""

import math
import random

MODELS = """\
.model plain d(is=1e-14)
.model slow d(is=2n n=1.8 rs=1 cjo=30p tt=100n)
.model zener d(is=1e-14 rs=5 bv=3.3 ibv=1m cjo=50p)
.model qn npn(is=5f bf=150 vaf=80 ikf=50m br=2 rb=30 rc=2 cje=10p cjc=5p tf=1n tr=50n)
.model qp pnp(is=2f bf=80 br=3)
.model mn nmos(vto=0.7 kp=100u gamma=0.4 lambda=0.03 cgso=1n cgdo=1n cbd=1p cbs=1p)
.model mp pmos(vto=-0.8 kp=40u gamma=0.5 lambda=0.04)
.model jn njf(vto=-2 beta=0.5m lambda=0.01 cgs=4p cgd=2p)
.model jp pjf(vto=-1.5 beta=0.3m lambda=0.02 rs=20)"""


class _Builder:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.lines = [f"Random circuit {seed}", "vp p 0 5", "vn n 0 -5"]
        self.nodes = 0

    def node(self) -> str:
        self.nodes += 1
        return f"n{self.nodes}"

    def spread(self, low: float, high: float) -> str:
        return f"{math.exp(self.random.uniform(math.log(low), math.log(high))):.3g}"

    def add(self, letter: str, *words: str) -> str:
        name = f"{letter}{len(self.lines)}"
        self.lines.append(" ".join([name, *words]))
        return name

    def resistor(self, start: str, end: str, low: float = 100, high: float = 3e4) -> None:
        self.add("r", start, end, self.spread(low, high))

    def behind_resistor(self, start: str, low: float = 100, high: float = 3e4) -> str:
        end = self.node()
        self.resistor(start, end, low, high)
        return end

    def wave(self) -> str:
        size, rate, edge = self.spread(0.3, 8), self.spread(1e3, 1e4), self.spread(1e-7, 3e-5)
        return self.random.choice(
            [
                f"sin(0.2 {size} {rate})",
                f"pulse(-0.5 {size} 50u {edge} {edge} 150u 400u)",
                f"exp(0 {size} 100u {edge} 500u 80u)",
                f"pwl(0 0.4 200u {size} 450u -{size} 500u 1 1m 0)",
                f"sffm(0 {size} {rate} 2 700)",
            ]
        )

    def network(self, entry: str) -> list[str]:
        nodes = [entry]
        for _ in range(self.random.randint(1, 3)):
            nodes.append(self.behind_resistor(self.random.choice(nodes)))
        self.resistor(nodes[-1], "0")
        for letter in self.random.choices("rccldd", k=self.random.randint(2, 5)):
            start, end = self.random.sample([*nodes, "0"], 2)
            if letter == "r":
                self.resistor(start, end)
            elif letter == "c":
                self.add("c", start, end, self.spread(1e-10, 3e-7))
            elif letter == "l":
                self.add("l", self.behind_resistor(start, 30, 1e3), end, self.spread(1e-4, 0.1))
            else:
                self.add("d", start, end, self.random.choice(["plain", "slow", "zener"]))
        return nodes

    def stage(self, control: str) -> str:
        """Adds a driver that `control` steers, and gives its output."""
        letter = self.random.choice("qqqmmjegfhb")
        if letter in "qmj":
            polarity = self.random.choice("np")
            supply, common = ("p", "n") if polarity == "n" else ("n", "p")
            output = self.behind_resistor(supply, 500)
            foot = self.behind_resistor(self.random.choice(["0", common]), 20, 3e3)
            pins = [output, self.behind_resistor(control), foot]
            if letter == "m":
                self.add("m", *pins, common, f"m{polarity}", f"w={self.spread(5e-6, 2e-4)} l=2u")
            else:
                self.add(letter, *pins, letter + polarity)
            return self.random.choice([output, output, foot])
        output = self.node()
        if letter in "fh":
            sensed = self.add("v", self.behind_resistor(control, 1e3), "0", "0")
            self.add(letter, output, "0", sensed, self.spread(*((0.2, 2) if letter == "f" else (200, 5e3))))
        elif letter == "b":
            self.add("b", output, "0", f"v=3*tanh({self.spread(0.3, 10)}*v({control}))")
        else:
            self.add(
                letter, output, "0", control, "0", self.spread(*((0.3, 4) if letter == "e" else (1e-5, 1e-3)))
            )
        return output if letter in "fg" else self.behind_resistor(output)


def deck(seed: int) -> str:
    builder = _Builder(seed)
    builder.lines.append(f"vin in 0 dc {builder.random.uniform(-2, 3):.2f} ac 1 {builder.wave()}")
    nodes = builder.network(builder.behind_resistor("in"))
    for _ in range(builder.random.randint(1, 4)):
        nodes += builder.network(builder.stage(builder.random.choice(nodes)))
    return "\n".join([*builder.lines, MODELS, ".op", ".ac dec 5 10 10meg", ".tran 2u 1m", ".end", ""])
