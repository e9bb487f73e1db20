"""The commands setjoin, closure and matmul. The other party is always a local command."""

import gzip
import random
import shlex
import signal
import subprocess
import sys
import time

from harness import ENGINE, CommandTest

VIA = shlex.quote(str(ENGINE))
BANNER = "%%MatrixMarket matrix "


def figures(done):
    return {name: int(value) for name, value in map(str.split, done.stderr.splitlines())}


def wire_bytes(done):
    return figures(done)["bytes_sent"] + figures(done)["bytes_received"]


class SetTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("left", "ann\ttea\nann\t7\nbob\t007\n10\ttea\n9\n")
        self.write("right", "x\t7\nx\ttea\ny\t\nz\ttea\n")

    def join(self, *arguments, **options):
        return self.command("setjoin", "left", "right", *arguments, **options)

    def write_sets(self, name, sets):
        self.write(name, "".join(f"{i}\t{e}\n" for i, members in enumerate(sets) for e in members or [""]))

    def script(self, text):
        """A peer that is this shell script."""
        self.write("peer.sh", text)
        return "sh peer.sh"


class Joins(SetTest):
    def test_each_predicate_here_and_there(self):
        for arguments, expected in (
            ((), "10\tx\n10\tz\nann\tx\nann\tz\n"),
            (("--on", "atleast:2"), "ann\tx\n"),
            (("--on", "morethan:1", "--witnesses"), "ann\tx\t7\nann\tx\ttea\n"),
            (("--on", "equal"), "9\ty\n10\tz\nann\tx\n"),
            (("--on", "disjoint"), "9\tx\n9\ty\n9\tz\n10\ty\nann\ty\nbob\tx\nbob\ty\nbob\tz\n"),
            (("--on", "atleast:0", "--count"), "12\n"),
            (("--witnesses", "--count"), "5\n"),
            (("--on", "disjoint", "--estimate", "0.1"), "8\n"),
        ):
            for via in ((), ("--via", VIA)):
                self.assertEqual(self.join(*arguments, *via).stdout, expected, arguments)

    def test_files_as_people_save_them(self):
        clean = self.join().stdout
        text = (self.folder / "left").read_bytes()
        for variant in (
            b"\xef\xbb\xbf" + text,
            text.replace(b"\n", b"\r\n"),
            text.replace(b"\n", b"\r"),
            text.replace(b"\n", b"\t\n\n \n"),
            text.rstrip(),
            gzip.compress(text),
        ):
            (self.folder / "left").write_bytes(variant)
            self.assertEqual(self.join("--tiny-pieces").stdout, clean, variant)
        self.assertEqual(self.command("setjoin", "-", "right", input=text.decode()).stdout, clean)

    def test_bad_files_name_the_place(self):
        for text, message in (
            ("a\t1\nb\t1\t2\n", "left:2:5: error[ragged-row]"),
            ("a,1\nb,2\n", "left:1:2: error[bad-separator]"),
            ("a\t1\n\t2\n", "left:2:1: error[bad-name]"),
        ):
            self.write("left", text)
            self.assertIn(message, self.join(status=1).stderr)
        self.assertIn("cannot open absent: No such", self.command("setjoin", "absent", "right", status=1).stderr)

    def test_doubtful_files_warn(self):
        for text, code in (
            ("set\titem\n1\t2\n3\t4\n", "header"),
            ('"a"\t"b"\n', "quoting"),
            ("a\tb \n", "padding"),
            ("1\t7.0\n", "number"),
            ("1,200\t7\n", "number"),
        ):
            self.write("left", text)
            self.assertIn(f"warning[possible-{code}]", self.join().stderr)
        self.write("left", "a\tb\nc\thex\u00a0nail\n")
        self.assertIn("left:2:3: warning[hidden-character]", self.join().stderr)

    def test_bad_options(self):
        for arguments, message in (
            (("--on", "atleast:"), "--on takes"),
            (("--on", "atleast:-1"), "--on takes"),
            (("--estimate", "1"), "above 0 and below 1"),
            (("--protocol", "fast"), "--protocol takes"),
            (("--on", "disjoint", "--witnesses"), "no witnesses"),
            (("--boolean",), "unknown option --boolean"),
            (("third",), "one file too many"),
        ):
            self.assertIn(message, self.join(*arguments, status=1).stderr)

    def test_estimates_are_within_epsilon_on_skewed_sets(self):
        draw = random.Random(1).random
        for name in ("left", "right"):
            self.write_sets(name, [[int(300 ** draw()) for _ in range(3)] for _ in range(1500)])
        for predicate in ("intersect", "atleast:2"):
            exact = int(self.join("--on", predicate, "--count").stdout)
            runs = [self.join("--on", predicate, "--estimate", "0.25", f"--seed={seed}", "-j1") for seed in range(40)]
            self.assertGreater(len({done.stdout for done in runs}), 20)
            self.assertGreaterEqual(sum(figures(done)["low"] <= exact <= figures(done)["high"] for done in runs), 38)
            if predicate == "intersect":
                self.assertGreaterEqual(sum(abs(int(done.stdout) - exact) <= exact / 4 for done in runs), 38)


class Bytes(SetTest):
    def measure(self, *arguments):
        return self.join("--via", VIA, "--stats", "--seed=1", *arguments)

    def test_the_figures_are_those_of_the_pipe(self):
        spy = self.script(f'tee down | {VIA} "$@" | tee up')
        for protocol in ("auto", "ship", "semi", "split", "cap", "sketch"):
            stats = figures(self.join("--via", spy, "--stats", "--protocol", protocol))
            self.assertEqual(stats["bytes_sent"], (self.folder / "down").stat().st_size)
            self.assertEqual(stats["bytes_received"] + stats["bytes_result"], (self.folder / "up").stat().st_size)

    def test_hubs_need_few_bytes(self):
        bits, m, n = random.Random(1).getrandbits, 16384, 64
        for side, name in enumerate(("left", "right")):
            own = (2 ** (n // 2) - 1) << side * n // 2
            masks = [bits(n) & (own if i % (m // 4) else -1) for i in range(m)]
            self.write_sets(name, [[e for e in range(n) if mask >> e & 1] for mask in masks])
        semi, sketch, auto = (self.measure("--protocol", protocol) for protocol in ("semi", "sketch", "auto"))
        bounded = self.measure("--protocol=sketch", f"--max-pairs={len(semi.stdout.splitlines())}")
        starved = self.measure("--protocol=sketch", "--sketch-cells=3")
        self.assertEqual({done.stdout for done in (semi, sketch, auto, bounded, starved)}, {self.join().stdout})
        self.assertLessEqual(5 * max(wire_bytes(sketch), wire_bytes(bounded)), wire_bytes(semi))
        self.assertLessEqual(50 * wire_bytes(auto), wire_bytes(semi))
        self.assertEqual([figures(done)["messages"] for done in (bounded, sketch, starved)], [2, 3, 6])

    def test_auto_is_near_the_best_where_nothing_beats_shipping(self):
        draw = random.Random(1).randrange
        owners = [[draw(3) for _ in range(1024)] for _ in range(128)]
        for side, name in enumerate(("left", "right")):
            self.write_sets(name, [[e for e, owner in enumerate(row) if owner == side] for row in owners])
        best = min(wire_bytes(self.measure("--protocol", name)) for name in ("ship", "semi", "split", "cap"))
        self.assertLessEqual(wire_bytes(self.measure()), 1.1 * best)

    def test_auto_takes_a_tiny_right_family_whole(self):
        self.write_sets("left", [[f"word{i}"] for i in range(2000)])
        self.assertLess(wire_bytes(self.measure()), 200)

    def test_unequal_sets_cost_a_few_bits_each(self):
        for side, name in enumerate(("left", "right")):
            self.write_sets(name, [[i, -1 - side * (i > 0)] for i in range(5000)])
        done = self.measure("--on", "equal")
        self.assertEqual(done.stdout, "0\t0\n")
        self.assertLess(wire_bytes(done), 5000)


class Peers(SetTest):
    def fails(self, script, code):
        done = self.join(
            "--via",
            self.script(script),
            f"--timeout={0.3 if code == 'peer-stalled' else 20}",
            status=1,
            start_new_session=True,
        )
        self.assertEqual(done.stdout, "")
        self.assertIn(f"error[{code}]", done.stderr)
        return done.stderr

    def test_one_that_dies(self):
        self.assertIn("exited with status 3", self.fails("exit 3", "peer-gone"))
        self.assertIn("cannot open right", self.fails(f'cd / && exec {VIA} "$@"', "peer-gone"))

    def test_one_that_is_cut_off_in_its_result(self):
        stats = figures(self.join("--via", VIA, "--stats"))
        size = stats["bytes_received"] + stats["bytes_result"] - 3
        self.fails(f'{VIA} "$@" | dd bs=1 count={size} 2>/dev/null', "peer-gone")

    def test_one_that_stalls(self):
        start = time.monotonic()
        self.fails("sleep 40; exit", "peer-stalled")
        self.assertLess(time.monotonic() - start, 20, "the peer's own child still held standard error")

    def test_one_that_sends_garbage_without_end(self):
        self.fails("exec yes", "peer-garbled")
        self.fails("exec cat /dev/zero", "peer-garbled")
        self.fails(r"printf 'NJ\001M\377\377\377'; exec yes", "peer-garbled")

    def test_one_of_another_version(self):
        self.assertIn(
            "version 2 of the protocol, not 1", self.fails(r"printf 'NJ\002M'; cat >/dev/null", "peer-version")
        )
        served = subprocess.run(
            [ENGINE, "setjoin", "--serve", self.folder / "right"], input=b"NJ\2M", capture_output=True, check=False
        )
        self.assertEqual((served.returncode, served.stdout[:4]), (1, b"NJ\1F"))

    def test_one_that_fails_says_why(self):
        self.assertIn(
            "set join and the other a closure", self.fails(f"exec {VIA} closure --serve right", "peer-failed")
        )

    def test_one_that_is_slow_but_alive(self):
        self.write("slow.py", "import time\nwith open('fifo', 'w') as f:\n time.sleep(2.5)\n f.write('x\\t7\\n')")
        script = self.script(f'mkfifo fifo; {shlex.quote(sys.executable)} slow.py & exec {VIA} "$@"')
        self.assertEqual(self.command("setjoin", "left", "fifo", "--via", script, "--timeout=2").stdout, "ann\tx\n")

    def test_a_signal_ends_the_wait(self):
        arguments = [ENGINE, "setjoin", "left", "right", "--via", self.script("head -c1 >heard; cat >/dev/null")]
        with subprocess.Popen(arguments, cwd=self.folder, stderr=subprocess.DEVNULL) as asker:
            while not (self.folder / "heard").exists() and asker.poll() is None:
                time.sleep(0.01)
            asker.terminate()
            self.assertEqual(asker.wait(10), -signal.SIGTERM)

    def test_a_file_name_stays_text_through_two_shells(self):
        name = "-a b; touch oops '$(touch oops)' %41"
        self.write(name, "x\t7\n")
        for via in (VIA, self.script(f'exec sh -c "{VIA} $*"')):
            self.assertEqual(self.command("setjoin", "--via", via, "--", "left", name).stdout, "ann\tx\n")
        self.assertFalse((self.folder / "oops").exists())


class Closure(SetTest):
    def test_edges_in_one_file_or_two(self):
        self.write("here", "1\t2\n3\tend\n")
        self.write("there", "2\t3\n")
        for via in ((), ("--via", VIA)):
            done = self.command("closure", "here", "there", "--stats", *via)
            self.assertEqual(done.stdout, "1\t2\n1\t3\n1\tend\n2\t3\n2\tend\n3\tend\n")
            self.assertEqual(figures(done)["rounds"], 3)
            self.assertEqual(self.command("closure", "here", "--count", *via).stdout, "2\n")


class Matrices(CommandTest):
    def square(self, text, *arguments, status=0):
        self.write("a.mtx", text)
        return self.command("matmul", "a.mtx", "a.mtx", *arguments, status=status)

    def test_every_form_and_method(self):
        expected = BANNER + "coordinate integer general\n2 2 2\n1 1 5\n2 2 5\n"
        for text in (
            "coordinate integer general\n% a comment\n\n2 2 5\n1 1 3\n2 2 -1\n1 2 2\n2 1 +2\n1 1 -2\n",
            "Coordinate Real Symmetric\r\n2 2 3\r\n1 1 1.0\r\n2\t1  0.2e1\r\n2 2 -100E-2",
            "array integer general\n2 2\n1\n2\n2\n-1\n",
            "array real symmetric\n2 2\n1.\n2\n-1\n",
        ):
            for method in ("gustavson", "sketch", "count-sketch"):
                self.assertEqual(self.square(BANNER + text, "--method", method, "--seed=1").stdout, expected, text)
        for text in ("coordinate integer skew-symmetric\n2 2 1\n2 1 3\n", "array integer skew-symmetric\n2 2\n3\n"):
            self.assertTrue(self.square(BANNER + text).stdout.endswith("2 2 2\n1 1 -9\n2 2 -9\n"))

    def test_patterns_and_vast_dimensions(self):
        size = 2**63 - 1
        text = f"{BANNER}coordinate pattern general\n{size} {size} 3\n1 {size}\n{size} 1\n{size} 1\n"
        self.assertTrue(self.square(text).stdout.endswith(f"2\n1 1 1\n{size} {size} 1\n"))
        self.assertEqual(
            self.square(text, "--boolean").stdout,
            f"{BANNER}coordinate pattern general\n{size} {size} 2\n1 1\n{size} {size}\n",
        )

    def test_bad_files_name_the_place(self):
        top = BANNER + "coordinate real general\n"
        for text, message in (
            ("", "ends before the matrix's size"),
            ("2 2 1\n", "a.mtx:1:1: error[bad-matrix]"),
            (BANNER + "coordinate complex general\n", "is not integer, real or pattern"),
            (top + "2 2 1\n1 1 0.5\n", 'a.mtx:3:5: error[bad-matrix]: "0.5" is not a whole number'),
            (top + "2 2 1\n1 1 1,0\n", "is not a number"),
            (top + "2 2 1\n0 1 1\n", "count from 1"),
            (top + "2 2 1\n1 1 1e999999999999\n", "does not fit 64 bits"),
            (top + "2 2 9000000000000\n1 1 1\n", "ends after 1 of its 9000000000000 entries"),
            (top + "2 2 0\n1 1 1\n", "one entry more"),
            (top + "2 3 0\n", "3 columns, but the second has 2 rows"),
            (top + "2 2 1\n2 2 4000000000\n", "row 2 and column 2 does not fit"),
            (BANNER + "coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n", "the other triangle"),
        ):
            done = self.square(text, status=1)
            self.assertIn(message, done.stderr)
            self.assertEqual(done.stdout, "")
