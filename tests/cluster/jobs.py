"""Whole jobs on a cluster, beside the same on one machine. Usage: jobs.py NATTERJACK 'COMMAND {ranks}'"""

import gzip
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from random import Random

ALONE, CLUSTER = sys.argv[1:3]
TIMEOUT_SECONDS = 120

CLOSURE = """
.decl edge, path(x: number, y: number)
.input edge
.printsize path
path(x, y) :- edge(x, y).
path(x, z) :- path(x, y), edge(y, z).
"""


def rows(items):
    return "".join("\t".join(map(str, row)) + "\n" for row in items)


def descendants(pid):
    children = [
        int(child) for each in Path(f"/proc/{pid}/task").glob("*/children") for child in each.read_text().split()
    ]
    return [pid, *(each for child in children for each in descendants(child))]


class Jobs(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        (self.folder / "out").mkdir()

    def write(self, program, **facts):
        (self.folder / "program.dl").write_text(program)
        for name, text in facts.items():
            (self.folder / f"{name}.facts").write_text(text)

    def command(self, ranks, *flags):
        return [*(shlex.split(CLUSTER.format(ranks=ranks)) if ranks else [ALONE]), "-D", "out", *flags, "program.dl"]

    def run_on(self, ranks, *flags, stdin=""):
        """With 0 ranks, on one machine."""
        command = self.command(ranks, *flags)
        done = subprocess.run(
            command, cwd=self.folder, input=stdin, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False
        )
        done.files = {path.name: path.read_bytes() for path in (self.folder / "out").iterdir()}
        for name in done.files:
            (self.folder / "out" / name).unlink()
        return done

    def assert_as_alone(self, ranks, *flags, stdin=""):
        alone, together = self.run_on(0, *flags, stdin=stdin), self.run_on(ranks, *flags, stdin=stdin)
        self.assertEqual((alone.returncode, together.returncode), (0, 0), together.stderr)
        self.assertTrue(alone.stdout or alone.files)
        self.assertEqual(together.stdout, alone.stdout)
        self.assertTrue(together.files == alone.files)

    def test_the_plain_command_does_not_link_mpi(self):
        self.assertNotIn(b"MPI_Init", Path(ALONE).read_bytes())

    def test_a_closure_sends_only_its_edges(self):
        self.write(CLOSURE, edge=rows((x, x + 1) for x in range(3000)))
        done = self.run_on(3, "--explain", "-p", "-")
        self.assertIn("on 3 ranks, with no exchange between rounds", done.stdout)
        self.assertIn("path\t4501500\n", done.stdout)
        self.assertRegex(done.stdout, r"bytes +messages +imbalance +rule")
        sent = [int(count) for count in re.findall(r"iB +(\d+) +\d+ +\d\.\d\d  program", done.stdout)]
        self.assertEqual(len(sent), 2)
        self.assertTrue(0 < sum(sent) < 200_000, sent)

    def test_a_hub_is_spread(self):
        self.write(
            (Path(__file__).parents[2] / "bench/programs/triangle_star.dl").read_text().replace("1000001", "50001")
        )
        done = self.run_on(4, "--explain")
        self.assertIn("with 1 hubs spread", done.stdout)
        self.assertIn("triangle\t149997\n", done.stdout)

    def test_a_file_that_one_rank_reads_is_dealt_out(self):
        self.write(".decl a, b(x: number, y: number)\n.input a\n.printsize b\nb(x, y) :- a(x, y), x < y.\n")
        (self.folder / "a.facts").write_bytes(gzip.compress(rows((x, x % 1000 * 2) for x in range(90_000)).encode(), 1))
        done = self.run_on(3, "--explain")
        self.assertIn("a lies by ranges", done.stdout)
        self.assertIn("b\t999\n", done.stdout)

    def test_explain_names_what_runs_on_one_rank(self):
        self.write(".decl same(x: number, y: number) eqrel\n.printsize same\nsame(1, 2). same(2, 3).\n")
        done = self.run_on(2, "--explain")
        self.assertIn("on rank 0 alone, as it uses eqrel", done.stdout)
        self.assertIn("same\t9\n", done.stdout)

    def test_large_relations_of_symbols_and_records(self):
        chance = Random(1)
        self.write(
            """
            .type Pair = [name: symbol, weight: number]
            .decl link(from: symbol, to: symbol, weight: number)
            .decl far(from: symbol, via: Pair, to: symbol)
            .decl total(from: symbol, weight: number, average: float)
            .input link
            .output far, total
            far(a, [cat(b, "/", c), w], d) :- link(a, b, w), link(b, c, _), link(c, d, 0), !link(d, a, _).
            total(a, s, m) :- link(a, _, _), s = sum w : link(a, _, w), m = mean to_float(w) : link(_, a, w).
            """,
            link=rows((f"n{chance.randrange(50000)}", f"n{chance.randrange(50000)}", n % 7) for n in range(120_000)),
        )
        self.assert_as_alone(3)

    def test_the_shell_follows_inserts_and_deletes(self):
        chance = Random(2)
        edges = [(chance.randrange(40), chance.randrange(40)) for _ in range(45)]
        rules = ".decl reach(x: number, n: number)\nreach(x, n) :- edge(x, _), n = count : path(x, _).\n"
        self.write(CLOSURE + rules, edge=rows(edges[:30]), more=rows(edges[30:]))
        script = ".watch path reach\n.insert edge more.facts\n"
        for turn, (x, y) in enumerate(edges):
            script += f".begin\n-edge({x}, {y}).\n+edge({y}, {turn % 40}).\n?- path({x}, to), reach(to, n).\n"
            script += ".rollback\n" if turn % 5 == 0 else ".commit\n.size path\n"
        self.assert_as_alone(3, "-i", "--tiny-pieces", stdin=script + ".delete edge more.facts\n.list\n")

    def test_a_mistake_in_the_last_share_has_its_line(self):
        self.write(CLOSURE + ".output edge", edge=rows((x, "oops" if x == 190_000 else x) for x in range(200_000)))
        done = self.run_on(3)
        self.assertNotEqual(done.returncode, 0)
        self.assertEqual(done.stderr.count("edge.facts:190001"), 1, done.stderr)
        self.assertEqual(done.files, {})

    def test_a_rank_that_runs_out_of_memory_ends_the_job(self):
        self.write(
            """
            .decl n(x: number, y: number)
            .output n
            n(x, y * 1000) :- x = range(0, 1024), x >= 512, y = range(0, 100000).
            """
        )
        done = self.run_on(2, "--memory-limit=20M")
        self.assertNotEqual(done.returncode, 0)
        self.assertRegex(done.stderr, "on rank 1: .*memory")
        self.assertEqual(done.files, {})

    def test_what_needs_one_machine_is_refused(self):
        self.write(CLOSURE, edge="")
        done = self.run_on(2, "-i", stdin="SELECT 1;\n.save copy.db\n.size path\n")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("SQL cannot be used on several ranks", done.stderr)
        self.assertIn("a database file cannot be used on several ranks", done.stderr)
        self.assertEqual(done.stdout, "path\t0\npath\t0\n")

    def find_writer(self, job):
        """Waits for a rank to open a file in the output folder."""
        while job.poll() is None:
            for pid in descendants(job.pid):
                try:
                    if any(f"{self.folder}/out/" in os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir()):
                        return pid
                except OSError:  # it has closed one meanwhile
                    continue
            time.sleep(0.01)
        return self.fail("the job ended before it wrote")

    def test_a_killed_rank_ends_the_job_and_leaves_no_file(self):
        self.write(CLOSURE + ".output path", edge=rows((x, x + 1) for x in range(12_000)))
        for kills_writer in (True, False):
            pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            with subprocess.Popen(self.command(3), cwd=self.folder, **pipes) as job:
                writer = self.find_writer(job)
                engine = os.readlink(f"/proc/{writer}/exe")
                ranks = [pid for pid in descendants(job.pid) if os.readlink(f"/proc/{pid}/exe") == engine]
                os.kill(writer if kills_writer else next(pid for pid in ranks if pid != writer), signal.SIGKILL)
                said = job.communicate(timeout=TIMEOUT_SECONDS)[0]
            self.assertNotEqual(job.returncode, 0)
            self.assertTrue(said or job.pid == writer)  # without a launcher, nobody is left to speak
            self.assertEqual(list((self.folder / "out").iterdir()), [])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[3:])
