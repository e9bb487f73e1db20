"""Workloads whose facts are made here, from a fixed seed. `scale` multiplies the size of the answer, roughly."""

import random
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

Rows = Iterable[tuple[object, ...]]
Tables = dict[str, Rows]


def layered_edges(chance: random.Random, groups: int, size: int, degree: int) -> Iterator[tuple[int, int]]:
    """Many small acyclic graphs, so that the closure grows with their number."""
    for first in range(0, groups * size, size):
        for node in range(size - 1):
            for _ in range(degree):
                yield first + node, first + chance.randrange(node + 1, min(node + 30, size))


def sparse_ids(chance: random.Random, scale: int) -> Tables:
    groups, size = 300 * scale, 250
    ids = [chance.getrandbits(64) - 2**63 for _ in range(groups * size)]
    return {"edge": ((ids[x], ids[y]) for x, y in layered_edges(chance, groups, size, 3))}


def strings(chance: random.Random, scale: int) -> Tables:
    stems = ["src", "test", "lib", "include", "module", "index", "util", "core", "data", "docs"]
    suffixes = ["", ".c", ".h", ".py", ".md"]
    return {
        "entry": (
            (
                n,
                chance.randrange(n // 8, n // 4 + 1) if n else -1,
                f"{chance.choice(stems)}{n % 997}{chance.choice(suffixes)}",
            )
            for n in range(1_000_000 * scale)
        )
    }


def contexts(chance: random.Random, scale: int) -> Tables:
    """Packages of methods that call later ones in the same package. A method has eight variables."""
    names = ("alloc", "move", "load", "store", "call", "signature", "entry")
    tables: dict[str, list[tuple[object, ...]]] = {name: [] for name in names}
    size = 40
    for method in range(800 * scale * size):
        own, left = range(8 * method, 8 * method + 8), size - 1 - method % size
        tables["signature"].append((method, own[0], own[7]))
        tables["alloc"].append((method, chance.choice(own[1:]), method))
        tables["move"] += [(method, own[to], chance.choice(own[:to])) for to in chance.sample(range(1, 8), 4)]
        tables["load"].append((method, chance.choice(own[1:]), chance.choice(own), chance.randrange(6)))
        tables["store"].append((method, chance.choice(own), chance.randrange(6), chance.choice(own)))
        for site in range(3 * method + 1, 3 * method + 1 + min(left, 3)):
            target = method + chance.randint(1, min(left, 8))
            tables["call"].append((method, site, target, chance.choice(own), chance.choice(own[1:])))
        if method % size < 2:
            tables["entry"].append((method,))
    return dict(tables)


def wide_rows(chance: random.Random, scale: int) -> Tables:
    count, draw = 400_000 * scale, chance.randrange
    dates = [draw(2500) for _ in range(count)]
    orders = (
        (n, draw(count // 10), draw(3), draw(10**6), date, draw(5), draw(1000), draw(25), draw(4), draw(100))
        for n, date in enumerate(dates)
    )
    lines = (
        (
            n,
            k,
            draw(count),
            draw(10_000),
            draw(50),
            draw(10**5),
            draw(1000),
            date + draw(20),
            date + 20 + draw(30),
            draw(7),
        )
        for n, date in enumerate(dates)
        for k in range(1 + n % 7)
    )
    return {"order": orders, "line": lines}


def aggregates(chance: random.Random, scale: int) -> Tables:
    users, items = 200_000 * scale, 50_000 * scale
    rows = range(4_000_000 * scale)
    return {
        "rating": ((chance.randrange(users), int(items * chance.random() ** 2), chance.randint(1, 5)) for _ in rows)
    }


def subsumption(chance: random.Random, scale: int) -> Tables:
    side = 150
    steps = [(0, 1), (1, 0), (0, -1), (-1, 0)]
    edges = (
        (x * side + y, (x + dx) * side + y + dy, chance.randint(1, 9))
        for x in range(side)
        for y in range(side)
        for dx, dy in steps
        if 0 <= x + dx < side and 0 <= y + dy < side
    )
    return {"edge": edges, "source": [(node,) for node in chance.sample(range(side * side), 30 * scale)]}


def eqrel(chance: random.Random, scale: int) -> Tables:
    """Levels of pointers, each pointing into the next, in many separate regions."""
    width, levels, assign, points = 40, 5, [], []
    for first in range(0, 1500 * scale * width * levels, width):
        assign += [(first + chance.randrange(width), first + chance.randrange(width)) for _ in range(width // 3)]
        if first // width % levels < levels - 1:
            points += [(first + n, first + width + chance.randrange(width)) for n in range(width)]
    return {"assign": assign, "points": points}


def one_fact_rounds(_: random.Random, scale: int) -> Tables:
    return {"limit": [(1_000_000 * scale,)]}


def nonlinear(chance: random.Random, scale: int) -> Tables:
    return {"edge": layered_edges(chance, 12 * scale, 400, 2)}


def many_rules(chance: random.Random, scale: int) -> Tables:
    nodes = 3000 * scale
    return {
        f"label{k}": [(x, x - x % 30 + chance.randrange(30)) for x in chance.sample(range(nodes), nodes // 3)]
        for k in range(20)
    }


def many_rules_program() -> str:
    """A grammar of a thousand rules over labelled edges, in recursive groups of ten nonterminals."""
    chance, count = random.Random(1), 250
    lines = [f".decl label{k}(x: number, y: number)\n.input label{k}" for k in range(20)]
    for n in range(count):
        peer, earlier = n - n % 10 + chance.randrange(10), chance.randrange(n + 1)
        a, b, c, d = (f"label{chance.randrange(20)}" for _ in range(4))
        lines += [
            f".decl n{n}(x: number, y: number)",
            f"n{n}(x, y) :- {a}(x, y).",
            f"n{n}(x, z) :- n{peer}(x, y), {b}(y, z).",
            f"n{n}(x, z) :- {c}(y, x), n{earlier}(y, z), x != z.",
            f"n{n}(x, w) :- n{n - n % 10 + (n + 1) % 10}(y, z), {d}(y, x), {a}(z, w), !{b}(x, w).",
        ]
    return "\n".join([*lines, *(f".printsize n{n}" for n in range(0, count, 10)), ""])


GENERATORS: dict[str, Callable[[random.Random, int], Tables]] = {
    generate.__name__: generate
    for generate in (
        sparse_ids,
        strings,
        contexts,
        wide_rows,
        aggregates,
        subsumption,
        eqrel,
        one_fact_rounds,
        many_rules,
        nonlinear,
    )
}


def write_facts(name: str, scale: int, folder: Path) -> None:
    write_tables(GENERATORS[name](random.Random(1), scale), folder)


def write_tables(tables: Tables, folder: Path) -> None:
    for relation, rows in tables.items():
        with open(folder / f"{relation}.facts", "w") as out:
            out.writelines("\t".join(map(str, row)) + "\n" for row in rows)
