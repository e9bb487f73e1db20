"""The progress line and Ctrl-C, on a pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import signal
import subprocess
import termios
import time

from harness import ENGINE, TIMEOUT_SECONDS, CommandTest

ENDLESS = """.decl n(x: number)
.output n
n(0).
n(x + 1) :- n(x).
"""
PROGRESS = r"\rstratum (\d+)/(\d+), round (\d+), (\d+) facts, [\d.]+ [KMG]iB, \d+ s\x1b\[K"


def take_terminal():
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Terminal(CommandTest):
    def start(self, program, **streams):
        self.write("p.dl", program)
        self.terminal, side = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        streams = {"stdin": side, "stdout": side, "stderr": side} | streams
        environment = os.environ | {"TERM": "xterm"}
        process = subprocess.Popen(
            [ENGINE, "p.dl"],
            cwd=self.folder,
            env=environment,
            start_new_session=True,
            preexec_fn=take_terminal,  # noqa: PLW1509 (these tests start no threads)
            **streams,
        )
        os.close(side)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def screen(self, until=None):
        """What is shown before the pattern has appeared or, without one, before the terminal is closed."""
        shown = b""
        while not (until and re.search(until.encode(), shown)):
            self.assertTrue(select.select([self.terminal], [], [], TIMEOUT_SECONDS)[0], shown)
            try:
                shown += os.read(self.terminal, 4096)
            except OSError:
                break
        return shown.decode()

    def test_a_short_run_shows_no_progress(self):
        process = self.start(".decl r()\nr().\n.printsize r")
        self.assertEqual(self.screen(), "r\t1\r\n")
        self.assertEqual(process.wait(), 0)

    def test_progress_advances_and_ctrl_c_names_the_rule(self):
        process = self.start(ENDLESS)
        first, second = (list(map(int, line)) for line in re.findall(PROGRESS, self.screen(until=PROGRESS * 2))[:2])
        self.assertTrue(1 <= first[0] <= first[1])
        self.assertGreater(second[2], first[2])
        self.assertGreater(second[3], first[3])
        os.write(self.terminal, b"\x03")
        self.assertRegex(self.screen(), r"\r\x1b\[Kp\.dl:4:1: error\[interrupted\].*\n +4 \| n\(x \+ 1\) :- n\(x\)\.")
        self.assertEqual(process.wait(), -signal.SIGINT)
        self.assertEqual(os.listdir(self.folder), ["p.dl"])

    def test_a_pipe_gets_no_progress(self):
        process = self.start(ENDLESS, stderr=subprocess.PIPE)
        time.sleep(1.5)
        process.send_signal(signal.SIGINT)
        self.assertRegex(process.communicate(timeout=TIMEOUT_SECONDS)[1].decode(), r"\Ap\.dl:4:1: error\[interrupted\]")

    def test_sigterm_leaves_no_part_of_a_file(self):
        program = ".decl n(x: number)\nn(x) :- x = range(0, 5000000).\n.output n(compress=true)\n"
        process = self.start(program, stderr=subprocess.PIPE)
        while os.listdir(self.folder) == ["p.dl"] and process.poll() is None:
            time.sleep(0.005)
        process.terminate()
        self.assertIn(b"error[interrupted]", process.communicate(timeout=TIMEOUT_SECONDS)[1])
        self.assertEqual(process.returncode, -signal.SIGTERM)
        self.assertEqual(os.listdir(self.folder), ["p.dl"])
