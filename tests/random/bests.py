#!/usr/bin/env python3
"""Recursions that keep the best value of each group, live, against a batch run after every commit.

Usage: bests.py ENGINE [SEEDS]
"""

import random
import subprocess
import sys
import tempfile
import unittest
from itertools import product
from pathlib import Path

ENGINE = sys.argv.pop(1)
SEEDS = int(sys.argv.pop(1)) if sys.argv[1:] else 1
COMMITS = 30

LEAST, MOST = "R(x, d) <= R(x, e) :- e < d.", "R(x, d) <= R(x, e) :- d <= e."
START = "R(x, d) :- start(x, d)."

# Each defines R, and perhaps P and Q. The last five depend on rounds or have ties, and must be computed afresh.
PROGRAMS = [
    f"{START} R(y, d + k) :- R(x, d), edge(x, y, k). {LEAST}",
    f"{START} R(y, d - k) :- R(x, d), edge(x, y, k), !shut(y), d - k > -9. {MOST}",
    f"{START} R(y, d) :- R(x, d), (edge(x, y, _); edge(y, x, _)). {LEAST}",
    f"{START} R(y, e) :- R(x, d), edge(x, y, k), c = k * 2 + d, e = c + 1, e < 20. {LEAST}",
    f"{START} R(x, k) :- edge(x, _, k). {MOST}",
    f"{START} R(y, d + k + n) :- R(x, d), edge(x, y, k), n = count : edge(y, _, _). {LEAST}",
    f"{START} P(y, d + k) :- R(x, d), edge(x, y, k). R(y, d) :- P(x, d), edge(x, y, _). {LEAST} "
    + LEAST.replace("R", "P"),
    "Q(x, y, k) :- edge(x, y, k). Q(x, z, d + e) :- Q(x, y, d), Q(y, z, e). Q(x, y, d) <= Q(x, y, e) :- e < d."
    " R(100 * x + y, d) :- Q(x, y, d).",
    "Q(x, x, d) :- start(x, d). Q(y, x, d + k) :- Q(x, _, d), edge(x, y, k). Q(y, _, d) <= Q(y, _, e) :- e < d."
    " R(100 * y + x, d) :- Q(y, x, d).",
    "P(x, d) :- start(x, d). P(y, d + k) :- R(x, d), edge(x, y, k). R(x, m) :- P(x, _), m = min d : P(x, d).",
    "P(x, d) :- start(x, d). P(y, d) :- R(x, d), edge(x, y, _). R(x, m) :- edge(x, _, _), m = max d : P(x, d).",
    f"{START} R(y, m) :- edge(_, y, _), m = min d + k : {{ R(x, d), edge(x, y, k) }}.",
    f"{START} R(y, min(d, k)) :- R(x, d), edge(x, y, k). {MOST}",
    f"{START} R(y, k) :- R(x, d), edge(x, y, k), d > 3. {LEAST}",
    f"{START} R(y, d + k) :- R(x, d), edge(x, y, k), d > 1. {LEAST}",
    f"{START} R(y, 9 - d) :- R(x, d), edge(x, y, _). {LEAST}",
    f"{START} P(y, d + k) :- R(x, d), edge(x, y, k). R(x, d) :- P(x, d). {LEAST}",
]
RULES = ".decl start(x: number, d: number) .decl edge(x: number, y: number, k: number) .decl shut(x: number)\n"
for i, program in enumerate(PROGRAMS):
    RULES += f".decl R{i}, P{i}(x: number, d: number) .decl Q{i}(x: number, y: number, d: number)\n"
    RULES += "".join(f"{letter}{i}" if letter in "PQR" else letter for letter in program) + "\n"
    RULES += f"all({i}, x, d) :- R{i}(x, d).\n"
RULES += ".decl all(i: number, x: number, d: number)\n"


def run_batch(facts):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "p.dl").write_text(f"{RULES}.output all\n{' '.join(sorted(facts))}")
        subprocess.run([Path(ENGINE).resolve(), "-w", "p.dl"], cwd=folder, check=True)
        return Path(folder, "all.csv").read_text().splitlines()


def history(chance, nodes):
    """The shell's input and output."""
    draw = chance.randrange
    makers = [lambda: f"edge({draw(nodes)}, {draw(nodes)}, {draw(5)})."] * 8
    makers += [lambda: f"start({draw(nodes)}, {draw(6)}).", lambda: f"shut({draw(nodes)})."]
    script, printed, facts = [RULES], [], set()
    for count in [3 * nodes, *chance.choices([1, 1, 2, 5], k=COMMITS)]:
        script.append(".begin")
        for _ in range(count):
            removes = count < nodes and bool(facts) and chance.random() < 0.5
            fact = chance.choice(sorted(facts)) if removes else chance.choice(makers)()
            script.append(("-" if removes else "+") + fact)
            (facts.discard if removes else facts.add)(fact)
        script += [".commit", "?- all(i, x, d)."]
        printed += run_batch(facts)
    return "\n".join(script), printed


class Bests(unittest.TestCase):
    def test_histories(self):
        for seed in range(2 * SEEDS):
            script, printed = history(random.Random(seed), [7, 30][seed % 2])
            for flags in [[], ["--tiny-pieces"]]:
                with self.subTest(seed=seed, flags=flags):
                    output = subprocess.check_output([ENGINE, "-w", *flags], input=script, text=True)
                    self.assertEqual(output.splitlines(), printed)

    def test_nothing_stays_of_a_sum_that_wrapped(self):
        for bits, kind in product([32, 64], ["number", "unsigned"]):
            most = 2 ** (bits - (kind == "number")) - 1
            rules = f""".decl R(x: number, d: {kind}) .decl edge(x: number, y: number, k: {kind})
                R(0, 0). R(y, d + k) :- R(x, d), edge(x, y, k). {LEAST}"""
            closed = f"edge(0, 1, {most})."
            for start in [f"{rules} {closed} edge(1, 2, 5).", f"{rules} edge(1, 2, 5).\n+{closed}"]:
                with self.subTest(start=start), tempfile.TemporaryDirectory() as folder:
                    script = f"{start}\n.save {folder}/db\n.open {folder}/db\n+edge(0, 1, 1).\n?- R(x, d)."
                    output = subprocess.check_output([ENGINE, f"--word-size={bits}"], input=script, text=True)
                    self.assertEqual(output.split(), ["0", "0", "1", "1", "2", "6"])

    def test_a_limit_does_not_hide_a_wrap(self):
        for offer in ["d", "d - 5"]:
            script = f""".decl R(x: number, d: unsigned) R(1, {offer}) :- R(0, d), d - 5 < 9. {LEAST} R(0, 7).
                +R(0, 3).
                ?- R(x, d)."""
            self.assertEqual(subprocess.check_output([ENGINE], input=script, text=True).split(), ["0", "3"])

    def test_a_beaten_unsigned_value_wraps_as_in_a_batch(self):
        script = f""".decl R, start(x: number, d: unsigned) .decl edge(x: number, y: number, k: unsigned)
            {START} R(y, d - k) :- R(x, d), edge(x, y, k). {MOST} start(0, 9). edge(0, 1, 0). edge(1, 2, 5).
            +start(1, 3).
            ?- R(2, d)."""
        self.assertEqual(int(subprocess.check_output([ENGINE], input=script, text=True)), 2**64 - 2)


if __name__ == "__main__":
    unittest.main()
