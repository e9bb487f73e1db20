#!/usr/bin/env python3
"""A commit takes time in proportion to its effect. Computing afresh for each would not fit in the timeout.

Usage: test_updates.py ENGINE
"""

import re
import subprocess
import sys
import unittest

ENGINE = sys.argv.pop(1)
N = 400_000
TIMEOUT_SECONDS = 60


class Updates(unittest.TestCase):
    def check(self, rules, change, size):
        """No change alters the size of `answer`."""
        script = rules + "".join(f"\n{change(i)}\n.size answer" for i in range(2, N - 2, 80))
        printed = subprocess.check_output([ENGINE], input=script, text=True, timeout=TIMEOUT_SECONDS)
        self.assertEqual(set(printed.splitlines()), {f"answer\t{size}"})

    def test_next_value(self):
        rules = f"""a(1000 * i) :- :range(0, i, {N}). b(1000 * i) :- :range(0, i, {N}), i % 2 = 1.
            answer(x, y) :- a(x), y = min z : {{ a(z), !b(z), z > x }}."""
        self.check(rules, lambda i: f"+b({1000 * i}).", N - 2)

    def test_previous_value_of_a_dense_set(self):
        rules = f"a(i) :- :range(0, i, {N}). answer(x, y) :- a(x), y = max z : {{ a(z), !b(z), z < x }}. b(-1)."
        self.check(rules, lambda i: f"+b({i}).", N - 1)

    def test_shortest_paths(self):
        roads = f"road(i / 2, i, 3) :- :range(1, i, {N})."
        for paths in [
            "answer(0, 0). answer(b, d + k) :- answer(a, d), road(a, b, k). answer(a, d) <= answer(a, e) :- e < d.",
            "offer(0, 0). offer(b, d + k) :- answer(a, d), road(a, b, k)."
            " answer(a, d) :- offer(a, _), d = min x : offer(a, x).",
        ]:
            self.check(f"{roads} {paths}", lambda i: f"+road(0, {N - i}, 1).", N)

    def test_a_load_builds_the_index_that_recursive_upkeep_needs(self):
        """One row can do without an index of `q` by its second column, but a thousand at a time cannot."""
        rules = f"""q(i % 32, i / 4, 1000000 + i * 7 % 1000003) :- :range(0, i, {N}).
            want(-1). other(b, f) :- want(r), q(r, b, f).
            p(i, i) :- :range(0, i, 100).
            answer(a, b) :- p(a, b).
            answer(a, f) :- answer(a, b), q(r, b, f), r != a."""
        there_and_back = "".join(
            ".begin\n" + "".join(f"{sign}p(1, {b}).\n" for b in range(2000, 5000, 3)) + ".commit\n" for sign in "+-"
        )
        script = f"{rules}\n.heap\n{there_and_back * 30}.heap\n"
        printed = subprocess.check_output([ENGINE], input=script, text=True, timeout=TIMEOUT_SECONDS)
        loaded, changed = map(float, re.findall(r"database=([\d.]+)MiB", printed))
        self.assertLess(changed - loaded, 2, "the index takes 3 MiB")


if __name__ == "__main__":
    unittest.main(failfast=True)
