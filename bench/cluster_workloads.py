"""Inputs that take one thread over 5 s and 1 GB. Ids are shuffled, so that neighbours rarely share a rank."""

import random
from collections.abc import Callable, Iterator

from generated import Tables, layered_edges


def shuffled(chance: random.Random, count: int) -> list[int]:
    return chance.sample(range(count), count)


def closure(chance: random.Random) -> Tables:
    """Acyclic graphs of 1,000 nodes."""
    groups, size = 600, 1000
    ids = shuffled(chance, groups * size)
    return {"edge": ((ids[x], ids[y]) for x, y in layered_edges(chance, groups, size, 3))}


def same_generation(chance: random.Random) -> Tables:
    """Pedigrees of 20 generations of 200, in which everyone has two parents in the generation before."""
    families, depth, width = 450, 20, 200
    ids = shuffled(chance, families * depth * width)

    def edges() -> Iterator[tuple[int, int]]:
        for child in range(len(ids)):
            first_parent = child - child % width - width
            if child // width % depth:
                yield from ((ids[first_parent + at], ids[child]) for at in chance.sample(range(width), 2))

    return {"edge": edges()}


def triangles(chance: random.Random) -> Tables:
    """Communities of 400, in which a pair is linked with probability 0.4."""
    groups, size = 420, 400
    ids = shuffled(chance, groups * size)

    def edges() -> Iterator[tuple[int, int]]:
        for first in range(0, len(ids), size):
            members = sorted(ids[first : first + size])
            for at, x in enumerate(members):
                yield from ((x, y) for y in members[at + 1 :] if chance.random() < 0.4)

    return {"edge": edges()}


def points_to(chance: random.Random) -> Tables:
    """Packages of 3,000 variables, each of which copies earlier ones. One in four allocates."""
    packages, size = 400, 3000
    var, heap = shuffled(chance, packages * size), shuffled(chance, packages * size // 4)
    tables: dict[str, list[tuple[object, ...]]] = {name: [] for name in ("alloc", "move", "load", "store")}
    for at in range(len(var)):
        first, own = at - at % size, at % size
        if own % 4 == 0:
            tables["alloc"].append((var[at], heap[at // 4]))
        if own % 20 and own > 1:
            tables["move"] += [(var[at], var[at - chance.randint(1, min(own, 60))]) for _ in range(2)]
        if own % 50 == 49:
            base = first + 20 * chance.randrange(size // 20)
            tables["load"].append((var[at], var[base], chance.randrange(4)))
            tables["store"].append((var[base], chance.randrange(4), var[first + chance.randrange(own)]))
    return dict(tables)


# Each with its program.
WORKLOADS: dict[str, tuple[str, Callable[[random.Random], Tables]]] = {
    "closure": ("tc", closure),
    "same-generation": ("sg", same_generation),
    "triangles": ("triangles", triangles),
    "points-to": ("andersen", points_to),
}
