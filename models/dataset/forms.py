"""Growth forms: for each, a random habit, and the leaves that go with it."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from ...engine.trees.growing import Order


@dataclass
class Form:
    habit: list[Order]
    height: float  # m, roughly
    slenderness: float  # the height over a stem's radius
    clump: float  # how far leaves stand from their twig, of the height
    taper: float  # radius goes as this power of the bending load; at 1/3, stress is even
    bed: tuple[float, float] = (0.0, 0.0)  # the sides of the patch its stems stand on, in heights


def between(rng: Generator, least: int, most: int) -> int:
    return int(rng.integers(least, most + 1))


def twigs(rng: Generator, count: int, pieces: int, rise: float) -> Order:
    length, angle = rng.uniform((0.35, 0.6), (0.6, 1.2))
    return Order(count, length, angle, (0.3, 1.0), 0.3, rise, rng.uniform(0.08, 0.25), pieces)


def broadleaf(rng: Generator) -> Form:
    """From a forest tree with a small, high crown to an open-grown one that forks low."""
    u = rng.uniform
    spreading = rng.random()
    trunk = Order(1, 0.9 - 0.45 * spreading, u(0, 0.12), rise=0.3, wobble=u(0.01, 0.09), pieces=12)
    lowest = u(0.2, 0.75)
    reach = (0.22 + 0.36 * spreading) * u(0.8, 1.2) / trunk.length
    count = between(rng, 5, 16 - round(6 * spreading))
    limbs = Order(count, reach, u(0.55, 1.25), (lowest, 1.0), u(0, 0.6), u(0, 1), u(0.05, 0.2), 7)
    habit = [trunk, limbs, twigs(rng, between(rng, 3, 5), 4, u(-0.2, 0.8))]
    if rng.random() < 0.8:
        habit.append(twigs(rng, between(rng, 2, 3), 2, u(-0.3, 0.6)))
    return Form(habit, u(4, 30), u(35, 150 - 70 * spreading), u(0.015, 0.05), u(0.27, 0.32))


def conifer(rng: Generator) -> Form:
    u = rng.uniform
    trunk = Order(1, 1.0, u(0, 0.06), rise=0.2, wobble=u(0.002, 0.02), pieces=24)
    lowest = u(0.02, 0.68)
    count, reach = round(u(30, 60) * (1.2 - lowest)), u(0.18, 0.42) * (1.2 - lowest)
    limbs = Order(count, reach, u(1.1, 1.75), (lowest, 1.0), u(0.55, 0.9), u(-0.4, 0.7), 0.06, 4)
    habit = [trunk, limbs, twigs(rng, between(rng, 2, 4), 2, u(-0.6, 0.3))]
    return Form(habit, u(4, 35), u(60, 190), u(0.007, 0.022), u(0.32, 0.37))


def shrub(rng: Generator) -> Form:
    u = rng.uniform
    stems = Order(between(rng, 2, 7), 0.85, u(0.2, 0.75), rise=u(0, 0.8), wobble=0.1, pieces=9)
    habit = [stems, twigs(rng, between(rng, 3, 6), 4, u(0, 0.8))]
    if rng.random() < 0.7:
        habit.append(twigs(rng, between(rng, 2, 3), 2, u(-0.3, 0.6)))
    return Form(habit, u(0.4, 4), u(60, 170), u(0.02, 0.06), u(0.25, 0.3))


def palm(rng: Generator) -> Form:
    u = rng.uniform
    trunk = Order(1, 0.85, u(0, 0.35), rise=u(0, 0.6), wobble=0.015, pieces=16)
    count, reach = between(rng, 12, 26), u(0.2, 0.6)
    fronds = Order(count, reach, u(0.5, 1.1), (0.95, 1.0), 0.15, -u(0.6, 2), 0.14, 7)
    leaflets = Order(between(rng, 6, 10), u(0.12, 0.25), 1.1, (0.25, 1.0), 0.5, -0.6, 0.05, 1)
    return Form([trunk, fronds, leaflets], u(3, 20), u(35, 110), u(0.004, 0.012), u(0.34, 0.4))


def weeping(rng: Generator) -> Form:
    u = rng.uniform
    trunk = Order(1, 0.6, u(0, 0.15), wobble=0.06, pieces=10)
    limbs = Order(between(rng, 5, 9), u(0.6, 0.9), u(0.5, 0.9), (0.45, 1.0), 0.2, -0.2, 0.12, 7)
    arches = Order(between(rng, 3, 4), u(0.35, 0.5), 0.9, (0.4, 1.0), 0.2, -1.2, 0.1, 4)
    strands = Order(between(rng, 2, 4), u(1.2, 2.2), 0.7, (0.4, 1.0), 0.1, -7.0, 0.05, 5)
    habit = [trunk, limbs, arches, strands]
    return Form(habit, u(4, 18), u(45, 80), u(0.008, 0.02), u(0.26, 0.31))


def forked(rng: Generator) -> Form:
    """A short bole, and leaders that run up close together."""
    u = rng.uniform
    bole = Order(1, u(0.15, 0.4), u(0, 0.08), rise=0.2, wobble=0.03, pieces=6)
    reach = (1 - bole.length) / bole.length
    leaders = Order(between(rng, 2, 4), reach, u(0.12, 0.4), (0.8, 1.0), 0.1, u(0, 0.4), 0.04, 10)
    limbs = Order(between(rng, 4, 7), u(0.25, 0.4), u(0.5, 0.9), (0.35, 1.0), 0.4, 0.5, 0.12, 5)
    habit = [bole, leaders, limbs, twigs(rng, between(rng, 3, 4), 3, u(0, 0.6))]
    return Form(habit, u(6, 26), u(45, 110), u(0.015, 0.04), u(0.3, 0.34))


def hedge(rng: Generator) -> Form:
    u = rng.uniform
    stems = Order(between(rng, 8, 20), 0.9, u(0.05, 0.3), shortening=0.1, rise=0.4, pieces=7)
    habit = [stems, Order(between(rng, 5, 8), 0.3, 0.9, (0.15, 1.0), 0.2, 0.5, 0.15, 3)]
    return Form(habit, u(0.8, 3), u(70, 150), u(0.03, 0.06), u(0.25, 0.3), (u(1.5, 3), u(0.1, 0.4)))


def grass(rng: Generator) -> Form:
    u = rng.uniform
    blades = Order(between(rng, 80, 250), 1.0, u(0.1, 0.4), rise=-u(0, 1.2), wobble=0.05, pieces=4)
    return Form([blades], u(0.25, 1.2), u(200, 400), 0.005, u(0.1, 0.2), tuple(u(0.3, 2.5, 2)))


def poplar(rng: Generator) -> Form:
    """A column of steep limbs."""
    u = rng.uniform
    trunk = Order(1, 0.9, u(0, 0.04), rise=0.2, wobble=0.02, pieces=18)
    limbs = Order(between(rng, 25, 40), u(0.2, 0.3), u(0.3, 0.5), (0.08, 1.0), 0.5, 0.8, 0.05, 5)
    habit = [trunk, limbs, Order(between(rng, 2, 4), 0.4, 0.45, (0.3, 1.0), 0.3, 0.6, 0.08, 2)]
    return Form(habit, u(8, 28), u(60, 110), u(0.008, 0.018), u(0.3, 0.35))


def umbrella(rng: Generator) -> Form:
    """A flat crown on a bare trunk, like a stone pine's or an acacia's."""
    u = rng.uniform
    trunk = Order(1, 0.6, u(0, 0.2), wobble=0.05, pieces=10)
    limbs = Order(between(rng, 5, 8), u(0.9, 1.3), u(0.8, 1.1), (0.85, 1.0), 0.1, -0.2, 0.08, 7)
    habit = [
        trunk,
        limbs,
        Order(5, 0.35, 0.9, (0.5, 1.0), 0.2, 0.2, 0.15, 4),
        twigs(rng, 3, 2, 0.5),
    ]
    return Form(habit, u(5, 18), u(35, 70), u(0.02, 0.04), u(0.28, 0.32))


def bamboo(rng: Generator) -> Form:
    u = rng.uniform
    canes = Order(between(rng, 3, 7), 1.0, u(0.08, 0.2), rise=-u(0, 0.5), wobble=0.01, pieces=14)
    habit = [canes, Order(between(rng, 12, 20), u(0.08, 0.14), 1.0, (0.4, 1.0), 0.4, -0.5, 0.1, 2)]
    return Form(habit, u(3, 10), u(150, 260), u(0.008, 0.016), u(0.2, 0.26), (0.15, 0.15))


FORMS: dict[str, Callable[[Generator], Form]] = {
    form.__name__: form
    for form in (
        broadleaf,
        conifer,
        shrub,
        palm,
        weeping,
        forked,
        hedge,
        grass,
        poplar,
        umbrella,
        bamboo,
    )
}
