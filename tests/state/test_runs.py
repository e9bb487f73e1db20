"""`--state` beside plain runs, and `--db` under kill -9."""

import os
import resource
import shutil
import signal
import subprocess
import time
from itertools import takewhile
from random import Random

from generate import generate
from harness import BUILD, ENGINE, CommandTest
from syntax import files

SEEDS = range(*map(int, os.environ.get("NJ_SEEDS", "0:16").split(":")))

PATHS = """.decl edge(a: symbol, b: symbol)
.input edge
edge("start", "n0").
.decl path(a: symbol, b: symbol)
.output path
.printsize path, edge
path(a, b) :- edge(a, b).
path(a, c) :- path(a, b), edge(b, c).
"""


class StateTest(CommandTest):
    def outputs(self, folder):
        return {path.name: path.read_bytes() for path in (self.folder / folder).iterdir()}

    def expect_as_plain(self, *flags, status=0, **options):
        runs = []
        for folder, more in (("plain", []), ("kept", ["--state", "state"])):
            shutil.rmtree(self.folder / folder, ignore_errors=True)
            (self.folder / folder).mkdir()
            done = self.command("-F", "facts", "-D", folder, *flags, *more, "program.dl", status=status, **options)
            runs.append((done.stdout, done.stderr, {} if status else self.outputs(folder)))
        self.assertEqual(runs[1], runs[0])

    def write_edges(self, rng, count=14):
        self.write(
            "facts/edge.facts", "".join(f"n{rng.randrange(count)}\tn{rng.randrange(count)}\n" for _ in range(count))
        )


class Runs(StateTest):
    def test_features_that_depend_on_the_whole_run(self):
        rng = Random(1)
        for more in (
            "",
            ".decl r(a: symbol, n: number) r(a, ord(a)) :- path(a, _). r(a, ord(cat(a, b))) :- edge(a, b).",
            ".decl r(a: symbol, n: number) r(a, autoinc()) :- path(a, _). r(b, autoinc()) :- edge(_, b).",
            '.decl r(a: symbol, b: symbol) choice-domain b r("", "n1"). r(a, b) :- r(_, a), edge(a, b).',
            ".decl r(a: symbol, b: symbol) eqrel .printsize r r(a, b) :- edge(a, b).",
            '.decl r(a: symbol) .limitsize r(n=3) r("n1"). r(b) :- r(a), edge(a, b).',
            '.decl r(a: symbol, n: number) btree_delete r("n1", 0). r(b, n + 1) :- r(a, n), edge(a, b).\n'
            "r(a, n) <= r(a, m) :- m < n.",
        ):
            self.write("program.dl", PATHS + more + "\n.output r\n" * bool(more))
            for _ in range(3):
                self.write_edges(rng)
                self.expect_as_plain()

    def test_only_what_a_plain_run_needs_is_done(self):
        unneeded = ".decl endless(n: number) endless(0). endless(n + 1) :- endless(n).\n"
        unneeded += ".decl absent(n: number) .input absent .decl bad(n: number) bad(1 / (n - n)) :- absent(n).\n"
        self.write("program.dl", PATHS + unneeded)
        self.write_edges(Random(2))
        self.expect_as_plain()

    def test_a_changed_program(self):
        self.write_edges(Random(3))
        for program in (
            PATHS,
            PATHS.replace('"start"', '"begin"'),
            PATHS.replace("edge(b, c)", 'edge(b, c), c != "n3"'),
            PATHS.replace(".input edge", '.input edge(columns="1:0")'),
            PATHS + "edge(b, a) :- edge(a, b).",
            PATHS + '.decl i(a: symbol) inline i("n1"). i(a) :- a = "n2". edge(a, "z") :- edge(_, a), i(a).',
            PATHS + '.decl i(a: symbol) inline i("n3"). edge(a, "z") :- edge(_, a), !i(a).',
            PATHS + 'edge(cat("n", "1"), "x"). .decl y(a: symbol) y(cat("y", "1")). edge(a, a) :- y(a).',
            PATHS.replace("path(a, b) :- edge(a, b).", '.input path(filename="edge.facts")'),
            ".decl edge(a: symbol) .input edge .output edge",
            ".decl edge(a: number) edge(1). .output edge",
            PATHS,
        ):
            self.write("program.dl", program)
            self.expect_as_plain()
        self.expect_as_plain("--word-size=32")

    def test_only_affected_strata_call_their_functor(self):
        program = ".functor shift(n: number): number\n.decl a(n: number) .decl b(n: number) .input a, b\n"
        program += ".decl c(n: number) .decl d(n: number) .output c, d\nc(@shift(n)) :- a(n).\nd(n + 1) :- b(n).\n"
        self.write("facts/a.facts", "1\n")
        self.write("facts/b.facts", "1\n")
        for shift, text, is_called in (
            (1, program, True),
            (1, program, False),
            (1, ".decl first(n: number)\n" + program.replace("n + 1", "n + 2"), False),
            (2, program, True),
        ):
            self.write("program.dl", text)
            shutil.copy(BUILD / "tests" / f"shift{shift}" / "libfunctors.so", self.folder)
            (self.folder / "calls").unlink(missing_ok=True)
            self.command("-F", "facts", "--state", "state", "program.dl")
            self.assertEqual((self.folder / "calls").exists(), is_called)
            self.assertEqual(self.read("c.csv"), f"{1 + shift}\n")

    def test_a_change_that_keeps_size_and_time_is_seen(self):
        self.write("program.dl", PATHS)
        for text in ("n0\tn1\n", "n0\tn2\n"):
            self.write("facts/edge.facts", text)
            os.utime(self.folder / "facts/edge.facts", (0, 0))
            self.expect_as_plain()

    def test_a_script_that_lists_twice(self):
        self.write("p.dt", "edge(1, 2) :- .\n.list\nedge(2, 3) :- .\n.list\n")
        self.assertEqual(self.command("--state", "state", "p.dt").stdout, "edge\t1\nedge\t2\n")

    def test_standard_input(self):
        self.write("program.dl", PATHS.replace(".input edge", ".input edge(IO=stdin)"))
        for text in ("n0\tn1\n", "n0\tn2\n"):
            self.expect_as_plain(input=text)

    def test_a_failed_run_leaves_the_state(self):
        self.write("program.dl", ".decl a(n: number) .input a .decl b(n: number) .output b b(6 / n) :- a(n).")
        self.write("facts/a.facts", "0\n")
        self.expect_as_plain(status=1)
        self.assertFalse((self.folder / "state").exists())
        self.write("facts/a.facts", "2\n")
        self.expect_as_plain()
        saved = (self.folder / "state").read_bytes()
        for bad in ("0\n", "two\n"):
            self.write("facts/a.facts", bad)
            self.expect_as_plain(status=1)
        self.write("facts/a.facts", "2\n")
        self.expect_as_plain()
        self.assertEqual((self.folder / "state").read_bytes(), saved)

    def test_refusals(self):
        self.write("program.dl", PATHS)
        self.write_edges(Random(4))
        self.expect_as_plain()
        self.command("--db", "db", input="a(1).\n")
        saved = (self.folder / "state").read_bytes()
        (self.folder / "short").write_bytes(saved[:-1])
        (self.folder / "flipped").write_bytes(saved[:-9] + bytes([saved[-9] ^ 4]) + saved[-8:])
        for name, reason in (
            ("short", "cut short"),
            ("flipped", "checksum"),
            ("program.dl", "not a saved state"),
            ("db", "holds a database"),
        ):
            before = (self.folder / name).read_bytes()
            self.assertIn(reason, self.command("-F", "facts", "--state", name, "program.dl", status=1).stderr)
            self.assertEqual((self.folder / name).read_bytes(), before)
        self.assertIn("not a database", self.command("--db", "state", input="", status=1).stderr)

    def test_a_full_disk(self):
        def limit():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        rng = Random(5)
        self.write("program.dl", PATHS.replace(".output path", ""))
        self.write_edges(rng)
        self.expect_as_plain()
        self.write_edges(rng)
        before = sorted(self.folder.iterdir())
        done = self.command("-F", "facts", "--state", "state", "program.dl", status=1, preexec_fn=limit)
        self.assertIn('cannot write "state"', done.stderr)
        self.assertEqual(sorted(self.folder.iterdir()), before)
        self.expect_as_plain()

    def test_kills(self):
        rng = Random(6)
        self.write("program.dl", PATHS.replace(".output path", ""))
        words = [ENGINE, "-F", "facts", "--state", "state", "program.dl"]
        self.write_edges(rng, 1500)
        start = time.monotonic()
        self.command(*words[1:])
        seconds = time.monotonic() - start
        for _ in range(6):
            self.write_edges(rng, 1500)
            with subprocess.Popen(words, cwd=self.folder, stdout=subprocess.DEVNULL) as run:
                time.sleep(rng.uniform(0.3, 1.2) * seconds)
                run.kill()
            self.expect_as_plain()

    def test_random_programs_as_their_facts_change(self):
        for seed in SEEDS:
            rng = Random(seed)
            program, _, _ = generate(seed, "tiny" if seed % 3 else "medium")
            texts = files(program, seed)
            names = [each.name for each in program.relations() if "inline" not in each.qualifiers]
            text = texts.pop("program.dl")
            for turn in range(4):  # each program finds the state of the one before
                if turn % 3 == 0:
                    shown = "".join(f".output {name}\n" for name in names if name == names[-1] or rng.random() < 0.5)
                self.write("program.dl", text + shown)
                for name, rows in texts.items():
                    self.write(name, "".join(row for row in rows.splitlines(True) if rng.random() < 0.9))
                with self.subTest(seed=seed, turn=turn):
                    self.expect_as_plain(*["--tiny-pieces"] * (seed % 2))


class Databases(CommandTest):
    def test_what_the_shell_acknowledged_survives_a_kill(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8", "cwd": self.folder}
        self.command("--db", "db", input=".decl n(a: number)\n.decl twice(a: number)\ntwice(2 * a) :- n(a).\n")
        for count in range(1, 4):
            with subprocess.Popen([ENGINE, "--db", "db"], **pipes) as shell:
                shell.stdin.write(f"+n({count}).\n.begin\n+n(-1).\n.size twice\n")
                shell.stdin.flush()
                self.assertEqual(shell.stdout.readline(), f"twice\t{count + 1}\n")
                self.assertIn("in use", self.command("--db", "db", input="", status=1).stderr)
                shell.kill()
        self.assertEqual(self.command("--db", "db", input="?- twice(a).\n").stdout, "2\n4\n6\n")

    def session(self, script, *arguments):
        """Runs a script on the file, which is then killed so that its commits stay in the log."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen([ENGINE, "--db", "db", *arguments], cwd=self.folder, encoding="utf-8", **pipes) as shell:
            shell.stdin.write(script + ".size done\n")
            shell.stdin.flush()
            lines = list(takewhile(lambda line: line != "done\t0\n", shell.stdout))
            shell.kill()
        return "".join(lines)

    def test_random_programs_across_sessions(self):
        for seed in SEEDS:
            rng = Random(seed)
            program, _, _ = generate(seed, "tiny")
            texts = files(program, seed)
            texts["program.dl"] += ".decl done()\n"
            for name, text in texts.items():
                self.write(name, text)
            shown = [each for each in program.relations() if "inline" not in each.qualifiers]
            queries = "".join(f"?- {r.name}({', '.join(f'x{i}' for i in range(len(r.types)))}).\n" for r in shown)
            scripts = [queries]
            for turn, command in enumerate((".delete", ".insert", ".delete")):
                scripts.append(queries)
                for relation in (each for each in shown if each.in_file):
                    rows = texts[f"facts/{relation.name}.facts"].splitlines(True)
                    self.write(f"{relation.name}.{turn}", "".join(row for row in rows if rng.random() < 0.3))
                    scripts[-1] += f"{command} {relation.name} {relation.name}.{turn}\n"
            scripts.append(queries)
            flags = ["-w", *["--tiny-pieces"] * (seed % 2)]
            load = [*flags, "-i", "-F", "facts", "program.dl"]
            (self.folder / "db").unlink(missing_ok=True)
            with self.subTest(seed=seed):
                kept = "".join(self.session(script, *(flags if i else load)) for i, script in enumerate(scripts))
                self.assertEqual(kept, self.command(*load, input="".join(scripts)).stdout)
