"""The progress line and Ctrl-C, on a pseudo-terminal."""

import os
import re
import signal
import subprocess
import time

from harness import TIMEOUT_SECONDS, TerminalTest

ENDLESS = """.decl n(x: number)
.output n
n(0).
n(x + 1) :- n(x).
"""
PROGRESS = r"\rstratum (\d+)/(\d+), round (\d+), (\d+) facts, [\d.]+ [KMG]iB, \d+ s\x1b\[K"


class Terminal(TerminalTest):
    def start(self, program, **streams):
        self.write("p.dl", program)
        return self.spawn("p.dl", **streams)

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
