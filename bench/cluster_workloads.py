"""Inputs that take one thread over 5 s and 1 GB. Ids are shuffled, so that neighbours rarely share a rank."""

import random
from collections.abc import Callable, Iterator
from itertools import pairwise

from generated import Tables, layered_edges


def shuffled(chance: random.Random, count: int) -> list[int]:
    return chance.sample(range(count), count)


def closure(chance: random.Random) -> Tables:
    """Acyclic graphs of 1,000 nodes."""
    groups, size = 650, 1000
    ids = shuffled(chance, groups * size)
    return {"edge": ((ids[x], ids[y]) for x, y in layered_edges(chance, groups, size, 3))}


def same_generation(chance: random.Random) -> Tables:
    """Trees of seven generations, each three times the last."""
    families, widths = 500, [3**generation for generation in range(7)]
    ids = iter(shuffled(chance, families * sum(widths)))

    def edges() -> Iterator[tuple[int, int]]:
        for _ in range(families):
            generations = [[next(ids) for _ in range(width)] for width in widths]
            for parents, children in pairwise(generations):
                yield from ((chance.choice(parents), child) for child in children)

    return {"edge": edges()}


def triangles(chance: random.Random) -> Tables:
    """Communities of 400, in which a pair is linked with probability 0.4."""
    groups, size = 480, 400
    ids = shuffled(chance, groups * size)

    def edges() -> Iterator[tuple[int, int]]:
        for first in range(0, len(ids), size):
            members = sorted(ids[first : first + size])
            for at, x in enumerate(members):
                yield from ((x, y) for y in members[at + 1 :] if chance.random() < 0.4)

    return {"edge": edges()}


def points_to(chance: random.Random) -> Tables:
    """Packages of 6,000 variables, in twelve layers. The first allocates, and each later one copies the one before."""
    packages, depth, width = 230, 12, 500
    var, heap = shuffled(chance, packages * depth * width), shuffled(chance, packages * width)
    tables: dict[str, list[tuple[object, ...]]] = {name: [] for name in ("alloc", "move", "load", "store")}
    for at in range(len(var)):
        package, own = divmod(at, depth * width)
        first, before = at - own, at - at % width - width
        if own < width:
            tables["alloc"].append((var[at], heap[package * width + own]))
            continue
        tables["move"] += [(var[at], var[before + chance.randrange(width)]) for _ in range(chance.randint(2, 3))]
        if at % 50 == 0:
            base, field = var[first + chance.randrange(3 * width)], chance.randrange(4)
            tables["load"].append((var[at], base, field))
            tables["store"].append((base, field, var[before + chance.randrange(width)]))
    return dict(tables)


# Each with its program.
WORKLOADS: dict[str, tuple[str, Callable[[random.Random], Tables]]] = {
    "closure": ("tc", closure),
    "same-generation": ("sg", same_generation),
    "triangles": ("triangles", triangles),
    "points-to": ("andersen", points_to),
}
