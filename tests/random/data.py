"""Random values and facts. All the facts of one program draw on one pool of values per type, so that joins match."""

from itertools import product
from math import prod

from syntax import COMPOUND, CONSTRUCTORS, LIMITS

# Where a change of width, sign or bitmap word lies.
EDGES = (0, 64, 512, 2**16, 2**31, 2**32, 2**63, 2**64, -(2**31), -(2**32), -(2**63))


def cluster(rng, type_name, count):
    low, high = LIMITS[type_name]
    shape = rng.choices(["small", "dense", "strided", "sparse"], [4, 4, 1, 2])[0]
    if shape == "small":
        return range(count)
    if shape == "sparse":
        reach = 2 ** rng.choice([10, 16, 24, 31, 32, 33, 64])
        return [rng.randint(max(low, -reach), min(high, reach)) for _ in range(count)]
    stride = 1 if shape == "dense" else rng.choice([2, 3, 7, 64, 2**32])
    start = rng.choice(EDGES) - stride * rng.choice([0, count // 2, count - 1, count])
    start = max(low, min(start, high - stride * (count - 1)))
    return range(start, start + stride * count, stride)


class Data:
    def __init__(self, rng, pool_size, row_limit):
        self.rng, self.row_limit = rng, row_limit
        self.pools = {}
        for type_name in LIMITS:
            parts = rng.choice([1, 1, 1, 2, 3])
            self.fill(type_name, [n for _ in range(parts) for n in cluster(rng, type_name, pool_size // parts + 1)])
        scale = rng.choice([1.0, 0.5, 0.25, 0.1, 1e15])
        self.fill("float", [(n - pool_size // 3) * scale for n in range(pool_size)])
        stems = rng.sample(["a", "B", "ab", "é", "名", "a b", "z" * 20, "7"], 3)
        self.fill("symbol", [f"{rng.choice(stems)}{n or ''}" for n in range(pool_size)])
        self.pools["List"] = [("nil",)]
        for type_name in COMPOUND:
            constructors = [name for name, (result, *_) in CONSTRUCTORS.items() if result == type_name]
            for constructor in rng.choices(constructors, k=min(pool_size, 40)):
                fields = [self.value(field) for field in CONSTRUCTORS[constructor][1]]
                self.pools.setdefault(type_name, []).append((constructor, *fields))
            self.fill(type_name, self.pools[type_name])

    def fill(self, type_name, values):
        pool = self.pools[type_name] = list(dict.fromkeys(values))
        if self.rng.random() < 0.5:
            self.rng.shuffle(pool)

    def some(self, type_name):
        """The pool, or a start of it."""
        return self.pools[type_name][: self.rng.choice([2, 5, 12, 40, 100, None, None, None])]

    def value(self, type_name):
        return self.rng.choice(self.some(type_name))

    def rows(self, columns):
        """Rows with values from the given lists, at any density, in any order and with repeats."""
        rng, space = self.rng, prod(map(len, columns))
        if rng.random() < 0.02:
            return []
        density = rng.choice([0.1, 0.3, 0.6, 0.9, 1.0])
        if space * density <= self.row_limit:
            return [row for row in product(*columns) if rng.random() < density] or [tuple(map(rng.choice, columns))]
        return [tuple(map(rng.choice, columns)) for _ in range(rng.randint(self.row_limit // 8, self.row_limit))]

    def graph(self, nodes):
        rng, n = self.rng, len(nodes)
        side, hub = int(n**0.5) + 1, rng.randrange(n)
        shapes = [
            lambda: [(i, i + 1) for i in range(n - 1)],
            lambda: [(i, (i + 1) % n) for i in range(n)],
            lambda: [(rng.randrange(i), i) for i in range(1, n)],
            lambda: [(i, j) for i in range(n) for j in (i + 1, i + side) if j < n],
            lambda: [pair for i in range(n) for pair in ((hub, i), (i, hub))],
            lambda: [(i, (i + 1) % side + i // side * side) for i in range(n // side * side)],
            lambda: [tuple(sorted(rng.choices(range(n), k=2))) for _ in range(2 * n)],
            lambda: [tuple(rng.choices(range(n), k=2)) for _ in range(rng.randint(n // 2, 3 * n))],
            lambda: self.rows([range(n), range(n)]),
        ]
        edges = rng.choice(shapes)() + [tuple(rng.choices(range(n), k=2)) for _ in range(rng.choice([0, 1, 3]))]
        if rng.random() < 0.2:
            edges += [(b, a) for a, b in edges]
        return [(nodes[a], nodes[b]) for a, b in edges]
