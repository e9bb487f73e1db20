#!/usr/bin/env python3
"""Extremes beyond a bound, whose upkeep looks only at a changed value's neighbours, against their definitions.

Usage: neighbours.py ENGINE
"""

import random
import subprocess
import sys
import unittest
from itertools import product

ENGINE = sys.argv.pop(1)
COMMITS = 40

# Each body, and which values of a(g, v) it takes for q(g, x).
BODIES = {
    "a(g, v), v > x": lambda g, x, v, b: v > x,
    "a(g, v), x <= v": lambda g, x, v, b: x <= v,
    "a(g, v), v < x": lambda g, x, v, b: v < x,
    "a(g, v), x >= v": lambda g, x, v, b: x >= v,
    "a(g, v), v >= x + g": lambda g, x, v, b: v >= x + g,
    "a(g, v), !b(g, v), v > x": lambda g, x, v, b: (g, v) not in b and v > x,
    "a(g, v), b(h, v), h != g, v <= x": lambda g, x, v, b: (1 - g, v) in b and v <= x,
    "a(g, v), b(g, x), v > x": lambda g, x, v, b: (g, x) in b and v > x,
    "a(g, v), v > x, v < x + 9": lambda g, x, v, b: x < v < x + 9,
}
RULES = list(product((min, max), BODIES))


def expected(tables):
    for i, (extreme, body) in enumerate(RULES):
        for g, x in sorted(tables["q"]):
            if values := [v for h, v in tables["a"] if h == g and BODIES[body](g, x, v, tables["b"])]:
                yield f"{i}\t{g}\t{x}\t{extreme(values)}"


def history(chance, keys, rows):
    """The shell's input and output. Commits are of one row or of several, and empty a group now and then."""
    script, printed = [".decl a, b, q(g: number, v: number)"], []
    script += [
        f"r{i}({i}, g, x, m) :- q(g, x), m = {f.__name__} v : {{ {body} }}." for i, (f, body) in enumerate(RULES)
    ]
    tables = {name: set() for name in "abq"}
    for count in [3 * rows, *chance.choices([1, 1, 2, 6], k=COMMITS)]:
        script.append(".begin")
        for name in chance.choices("aabq", k=count):
            removes = count < rows and bool(tables[name]) and chance.random() < 0.5
            row = chance.choice(sorted(tables[name])) if removes else (chance.randrange(2), chance.choice(keys))
            (tables[name].discard if removes else tables[name].add)(row)
            script.append(f"{'-' if removes else '+'}{name}{row}.")
        script += [".commit", *(f"?- r{i}(i, g, x, m)." for i in range(len(RULES)))]
        printed += expected(tables)
    return "\n".join(script), printed


class Neighbours(unittest.TestCase):
    def test_histories(self):
        for keys, rows in [(range(-4, 5), 7), (range(400), 40), (range(-(10**12), 10**12, 10**10), 25)]:
            script, printed = history(random.Random(rows), keys, rows)
            for flags in [[], ["--tiny-pieces"]]:
                with self.subTest(keys=keys, flags=flags):
                    output = subprocess.check_output([ENGINE, *flags], input=script, text=True)
                    self.assertEqual(output.splitlines(), printed)


if __name__ == "__main__":
    unittest.main()
