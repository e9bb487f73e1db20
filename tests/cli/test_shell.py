"""The shell on a pipe, where timing, size and raw bytes matter, and its files of state."""

import os
import re
import select
import subprocess

from harness import ENGINE, TIMEOUT_SECONDS, CommandTest

REACH = """.decl edge, path(a: number, b: number)
.input edge
.printsize path
path(x, y) :- edge(x, y).
path(x, z) :- path(x, y), edge(y, z).
"""


class Pipe(CommandTest):
    def start(self, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = subprocess.Popen([ENGINE, *arguments], cwd=self.folder, bufsize=0, **pipes)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def reply(self, process, text):
        process.stdin.write(text.encode())
        self.assertTrue(select.select([process.stdout], [], [], TIMEOUT_SECONDS)[0])
        return process.stdout.readline().decode()

    def test_each_command_is_answered_before_the_next_is_read(self):
        process = self.start()
        self.assertEqual(self.reply(process, "a(1).\n.size a\n"), "a\t1\n")
        self.assertEqual(self.reply(process, ".watch a\na(2).\n"), "+a\t2\n")
        self.assertRegex(self.reply(process, ".unwatch a\nb(x) :- a(y).\n"), r"^<stdin>:6:3: error")

    def test_a_byte_order_mark_and_any_line_ends_change_nothing(self):
        lines = ["\ufeff.note hi", "a(1). // one", ".size a", "?- a(x).", ".size b"]
        for end in ("\n", "\r\n", "\r"):
            done = self.command(input=end.join(lines), status=1)
            self.assertEqual(done.stdout, "a\t1\n1\n")
            self.assertIn("<stdin>:5: error", done.stderr)
            (self.folder / "s.dt").write_bytes(end.join(lines[:-1]).encode())
            self.assertEqual(self.command("s.dt").stdout, done.stdout)

    def test_utf_16_is_named(self):
        (self.folder / "wide.dt").write_text(".note hi\n.size a\n", encoding="utf-16")
        self.assertIn("UTF-16", self.command(input=".exec wide.dt\n", status=1).stderr)

    def test_many_facts_cross_the_blocks_of_input(self):
        facts = "".join(f'a({n}, "é. {n}").{" " if n % 3 else os.linesep}' for n in range(30000))
        done = self.command(input=f"{facts}\n.size a\n.size b", status=1)
        self.assertEqual(done.stdout, "a\t30000\n")
        self.assertIn("<stdin>:10003: error", done.stderr)

    def test_a_path_takes_variables_from_the_environment(self):
        self.write("my data/a.csv", "1,2\n")
        environment = os.environ | {"DATA": "my data", "NAME": "a"}
        self.assertEqual(self.command(input=".flow a $DATA/${NAME}.csv\n.size a", env=environment).stdout, "a\t1\n")

    def test_a_deep_proof_grows_only_as_its_depth(self):
        depth = 100000
        self.write("edge.facts", "".join(f"{n}\t{n + 1}\n" for n in range(depth)))
        script = f"""
            .decl edge(a: number, b: number)
            .input edge
            at(0). at(y) :- at(x), edge(x, y).
            .why at({depth}).
        """
        shown = self.command(input=script).stdout
        self.assertEqual(len(re.findall(r"edge\(\d+, \d+\)  fact", shown)), depth)
        self.assertLess(len(shown), 200 * depth)

    def test_proofs_that_branch_widely_stay_linear(self):
        programs = {
            "n(40000.0)": "n(0.0). n(x + 1.0) :- n(x), x < 40000.0.",
            "n([40000, 1])": ".type P = [a: number, b: number]\n.decl n(p: P)\n"
            "n([0, 0]). n([a + 1, 1]) :- n([a, _]), a < 40000.",
            "q(5000, 0)": ".decl q(a: number, b: number) eqrel\nq(x, x + 1) :- :range(0, x, 5000).",
            "p(0, 5000)": "p(x, x + 1) :- :range(0, x, 5000). p(x, z) :- p(x, y), p(y, z).",
        }
        for fact, program in programs.items():
            shown = self.command("--memory-limit=200M", input=f"{program}\n.why {fact}").stdout
            self.assertGreater(shown.count("by rule"), 5000)
            self.assertNotIn("no rule gives it", shown)

    def test_a_commit_outlives_the_process(self):
        process = self.start("--db", "kept.db")
        self.assertEqual(self.reply(process, "b(x) :- a(x).\na(1).\n.begin\n+a(2).\n.size b\n"), "b\t2\n")
        self.assertIn("state-locked", self.command("--db", "kept.db", input="", status=1).stderr)
        process.kill()
        process.wait()
        self.assertEqual(self.command("--db", "kept.db", input="?- b(x).").stdout, "1\n")

    def test_a_program_replaces_its_earlier_version_in_a_database(self):
        self.write("edge.facts", "1\t2\n2\t3\n")
        self.write("p.dl", REACH)
        self.assertEqual(self.command("--db", "kept.db", "-i", "p.dl", input="+edge(3, 4).").stdout, "path\t3\n")
        self.assertEqual(self.command("--db", "kept.db", "./p.dl").stdout, "path\t6\n")
        self.write("p.dl", REACH.rpartition("path(x, z)")[0])
        self.assertEqual(self.command("--db", "kept.db", "p.dl").stdout, "path\t3\n")

    def test_state_gives_the_answers_of_a_plain_run(self):
        self.write("p.dl", REACH)
        for edges, size in (("1\t2\n2\t3\n", 3), ("2\t3\n", 1)):
            self.write("edge.facts", edges)
            self.assertEqual(self.command("--state", "kept", "p.dl").stdout, f"path\t{size}\n")
        self.assertGreater((self.folder / "kept").stat().st_size, 0)
