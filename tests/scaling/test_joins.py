#!/usr/bin/env python3
"""The triangle and sensor joins take time in proportion to their input and output, whatever the order of their atoms.

Any plan that joins two atoms at a time makes about N * N steps on these facts, far more than fit in the timeout.
The values lie far apart, so that bitmaps cannot take those steps many at once. Usage: test_joins.py ENGINE
"""

import subprocess
import sys
import tempfile
import unittest
from itertools import permutations
from pathlib import Path

ENGINE = sys.argv.pop(1)
N = 1_000_000
GAP = 1000
TIMEOUT_SECONDS = 120

# A hub is linked both ways to N spokes, which form a path. Each of its N - 1 links is in a triangle, found three times.
WHEEL = f"""
link(0, spoke), link(spoke, 0) :- :range(0, i, {N}), :times(i, {GAP}, last), :plus(last, {GAP}, spoke).
link(spoke, next) :- :range(1, i, {N}), :times(i, {GAP}, spoke), :plus(spoke, {GAP}, next).
"""
TRIANGLE = ["link(x, y)", "link(y, z)", "link(z, x)"]

# Sensor 0 has N readings and N windows that hold one each: too many to scan its readings for each window.
# N other sensors have one reading and a window of their own, which holds most others' readings: too wide to scan.
SENSORS = f"""
reading(0, time), window(0, time, end) :- :range(0, i, {N}), :times(i, {GAP}, time), :plus(time, 9, end).
reading(quiet, time), window(quiet, quiet, {2 * N * GAP}) :- :range(1, quiet, {N + 1}), :times(quiet, {GAP}, time).
"""
SENSOR_ATOMS = ["window(sensor, low, high)", "reading(sensor, time)"]

DECLARATIONS = """
.decl link, reading, answer(a: number, b: number)
.decl window, triangle(a: number, b: number, c: number)
"""


class Joins(unittest.TestCase):
    def check(self, suffix, facts, head, literals, size):
        name = head.partition("(")[0]
        directives = f"{DECLARATIONS}.printsize {name}\n" if suffix == ".dl" else ".list\n"
        for order in permutations(literals):
            with self.subTest(order), tempfile.NamedTemporaryFile("w", suffix=suffix) as program:
                Path(program.name).write_text(f"{facts}{head} :- {', '.join(order)}.\n{directives}")
                printed = subprocess.check_output([ENGINE, program.name], text=True, timeout=TIMEOUT_SECONDS)
                self.assertIn({name, str(size)}, [set(line.replace(":", " ").split()) for line in printed.splitlines()])

    def test_triangles(self):
        for suffix in (".dl", ".dt"):
            self.check(suffix, WHEEL, "triangle(x, y, z)", TRIANGLE, 3 * (N - 1))

    def test_sensors_with_comparisons(self):
        self.check(".dl", SENSORS, "answer(sensor, time)", [*SENSOR_ATOMS, "low <= time", "time < high"], 2 * N)

    def test_sensors_with_a_range(self):
        self.check(".dt", SENSORS, "answer(sensor, time)", [*SENSOR_ATOMS, ":range(low, time, high)"], 2 * N)

    def test_any_value_beyond_a_bound(self):
        literals = ["link(0, x)", f"link(0, y), !link({2 * GAP}, y), y < x"]
        self.check(".dl", WHEEL, "answer(x, 0)", literals, N - 1)


if __name__ == "__main__":
    unittest.main(failfast=True)
