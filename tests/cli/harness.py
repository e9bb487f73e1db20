"""Runs the built command in a scratch folder."""

import fcntl
import os
import pty
import re
import select
import signal
import subprocess
import tempfile
import termios
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("NJ_BUILD", ROOT / "build"))
ENGINE = BUILD / "natterjack"
TIMEOUT_SECONDS = 60


class CommandTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def command(self, *arguments, status=0, engine=ENGINE, **options):
        options = {"cwd": self.folder, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        done = subprocess.run([engine, *arguments], encoding="utf-8", timeout=TIMEOUT_SECONDS, check=False, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertNotIn("Sanitizer", done.stderr)
        return done


def take_terminal():
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class TerminalTest(CommandTest):
    def spawn(self, *arguments, **streams):
        self.terminal, side = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        streams = {"stdin": side, "stdout": side, "stderr": side} | streams
        environment = os.environ | {"TERM": "xterm", "HOME": str(self.folder), "LC_ALL": "C.UTF-8"}
        process = subprocess.Popen(
            [ENGINE, *arguments],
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
