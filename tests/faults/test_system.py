"""A full disk and short writes as the command meets them, and the corners of the libraries that it calls."""

import fcntl
import gzip
import os
import resource
import signal
import subprocess
import time

from harness import ENGINE, TIMEOUT_SECONDS, CommandTest

ROWS = 30_000
NUMBERS = f".decl n(x: number)\nn(x * 7919) :- x = range(0, {ROWS}).\n"
TABLE = f"COPY (SELECT * FROM generate_series(1, {ROWS})) TO 'out';\n"


def fill_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))


class System(CommandTest):
    def test_a_full_disk_keeps_the_old_file(self):
        programs = [("p.sql", TABLE)]
        for parameters in ("IO=file", "compress=true", "IO=jsonfile", "IO=sqlite"):
            programs.append(("p.dl", f'{NUMBERS}.output n(filename="out", {parameters})'))
        for name, text in programs:
            with self.subTest(text):
                (self.folder / "out").unlink(missing_ok=True)
                self.write(name, text.replace(str(ROWS), "3"))
                self.command(name)
                self.write(name, text)
                before = {path: path.read_bytes() for path in self.folder.iterdir()}
                self.assertIn("cannot write", self.command(name, status=1, preexec_fn=fill_disk).stderr)
                self.assertEqual({path: path.read_bytes() for path in self.folder.iterdir()}, before)

    def test_short_writes_lose_nothing(self):
        """A writer that is stopped and continued at a full pipe gets a short count."""
        self.write("p.dl", f'{NUMBERS}.output n(filename="/dev/stdout")')
        with subprocess.Popen([ENGINE, "p.dl"], cwd=self.folder, stdout=subprocess.PIPE, bufsize=0) as writer:
            text = b""
            while part := writer.stdout.read(fcntl.fcntl(writer.stdout, fcntl.F_GETPIPE_SZ) // 4):
                text += part
                for number in (signal.SIGSTOP, signal.SIGCONT) if len(text) < 100_000 else ():  # while it is blocked
                    time.sleep(0.005)
                    writer.send_signal(number)
            self.assertEqual(writer.wait(TIMEOUT_SECONDS), 0)
        self.assertEqual(text.decode(), "".join(f"{x * 7919}\n" for x in range(ROWS)))

    def test_a_link_to_a_missing_file_is_followed(self):
        self.write("p.dl", ".decl n(x: number)\nn(1).\n.output n")
        (self.folder / "far").mkdir()
        os.symlink("far/link", self.folder / "n.csv")
        os.symlink("rows", self.folder / "far/link")
        self.command("p.dl")
        self.assertEqual(self.read("far/rows"), "1\n")

    def test_gzip_may_be_padded_with_zeros(self):
        self.write("p.dl", ".decl n(x: number)\n.input n\n.printsize n")
        (self.folder / "n.facts").write_bytes(gzip.compress(b"1\n") + gzip.compress(b"2\n") + bytes(100_000))
        self.assertEqual(self.command("p.dl").stdout, "n\t2\n")

    def test_an_sqlite_table_with_columns_in_another_order(self):
        self.write("p.dl", ".decl r(b: number, a: number)\nr(1, 2).\n.output r(IO=sqlite)")
        self.command("p.dl")
        for parameters, warns in (("", True), (', columns="1:0"', False)):
            self.write("p.dl", f".decl r(a: number, b: number)\n.input r(IO=sqlite{parameters})\n.printsize r")
            self.assertEqual("warning[header-order]" in self.command("p.dl").stderr, warns)

    def test_a_pattern_past_the_limits_of_pcre2_is_an_error(self):
        words = "|".join(f"word{i}" for i in range(ROWS))
        self.write("p.dl", f'.decl s, r(x: symbol)\ns("word7").\nr(x) :- s(x), match("{words}", x).\n.printsize r')
        self.assertIn("error[pattern-too-large]", self.command("p.dl", status=1).stderr)

    def test_the_preprocessor_may_fail_unseen(self):
        self.write("p.dl", '.decl n(x: number)\n#include "absent.dl"\n')
        done = self.command("p.dl", status=1, preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
        self.assertIn("absent.dl", done.stderr)

    def test_a_second_standard_input(self):
        self.write("p.dl", ".decl a, b(x: number)\n.input a, b(IO=stdin)\n.printsize a, b")
        for flags in ([], ["-i"]):
            self.assertIn("warning[shared-input]", self.command(*flags, "p.dl", input="1\n").stderr)
