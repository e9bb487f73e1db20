"""Runs the examples of the README and of docs/, each page's in order in one folder. contexts.py completes them.

tests/python runs those in Python, and tests/install the program and the project of docs/c.md."""

import os
import re
import shlex
import subprocess

from contexts import CONTEXTS, FILES, Context
from harness import BUILD, ROOT, TIMEOUT_SECONDS, CommandTest

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OWN_COMMAND = re.compile(r"(build/)?natterjack [^[]*$|natterjack$|cc -shared |\./analysis ")
OWN_SCRIPT = re.compile(r"(scripts|bench|tests)/\S+")


def blocks(page):
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"))


def cells(text):
    """What an aligned table and a pipe's rows have in common."""
    text = re.sub(r"(?m)^.*\n-+( +-+)*\n|^\(\d+ rows?\)\n", "", text)
    return [line.split() for line in text.splitlines()]


class Examples(CommandTest):
    def shell(self, script, stdin="", status=0):
        environment = os.environ | {"PATH": f"{self.folder / 'bin'}:{BUILD}:{os.environ['PATH']}"}
        done = subprocess.run(
            ["bash", "-ec", script],
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            cwd=self.folder,
            env=environment,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        self.assertEqual(done.returncode, status, f"{script}\n{done.stdout}")
        return done.stdout

    def run_program(self, suffix, text, context):
        named = re.match(r"(//|--) (\w+\.\w+)\n", text)
        name = named[2] if named else context.name or "example" + suffix
        self.write(name, context.around(text))
        if context.command is not None:
            printed = self.shell(context.command or f"natterjack -F facts -D - {name}")
            self.assertNotIn("warning[", printed)
            self.assertIn(context.prints, printed)

    def run_prolog(self, text, context):
        self.run_program(".dl", text, context)

    def run_sql(self, text, context):
        self.run_program(".sql", text, context)

    def run_json(self, text, context):
        self.run_program(".json", text, context)

    def run_c(self, text, context):
        name = context.name or "example.c"
        self.write(name, context.around(text))
        self.shell(
            f"cc -fsyntax-only -Wall -Werror -I {shlex.quote(str(ROOT / 'include'))} -include natterjack.h {name}"
        )

    def run_sh(self, text, context):
        """Commands that build, install, measure or need other software are not run."""
        for line in text.splitlines():
            if OWN_COMMAND.match(line.partition("#")[0].strip()):
                self.shell(line)
            elif script := OWN_SCRIPT.match(line):
                self.assertTrue(os.access(ROOT / script[0], os.X_OK), line)

    def run_console(self, text, context):
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$\n].*\n|\n)*)", text):
            if command == "natterjack":  # what is typed has no tabs, and what it prints does
                typed, printed = re.sub(r".*\t.*\n", "", shown), "".join(re.findall(r".*\t.*\n", shown))
                self.assertEqual(self.shell(command, typed), printed)
            else:
                self.assertEqual(self.shell(command), shown)

    def run_text(self, text, context):
        prompted = r"(?m)^(?:nj[>*]|\.\.\.) (.*\n)"
        if text.startswith("nj> "):
            printed = self.shell("natterjack", context.before + "".join(re.findall(prompted, text)))
            self.assertEqual(cells(printed), cells(re.sub(prompted, "", text)))
        elif "error[" in text:
            self.assertEqual(self.shell(context.command, status=1), text)

    def run_page(self, page):
        self.setUp()
        for folder in ("facts", "out"):
            (self.folder / folder).mkdir()
        (self.folder / "build").symlink_to(BUILD)
        (self.folder / "examples").symlink_to(ROOT / "examples")
        self.write("bin/ssh", '#!/bin/sh\nshift\nexec sh -c "$*"\n')  # so that another machine is this one
        (self.folder / "bin/ssh").chmod(0o755)
        for name, text in FILES.get(page.name, {}).items():
            self.write(name, text)
        contexts, unused = CONTEXTS.get(page.name, {}), set(CONTEXTS.get(page.name, ()))
        for language, text in blocks(page):
            key = next((key for key in contexts if key in text), None)
            unused.discard(key)
            if language not in ("python", "cmake"):
                with self.subTest(page=page.name, example=text.partition("\n")[0]):
                    getattr(self, "run_" + language)(text, contexts.get(key, Context()))
        self.assertFalse(unused, f"{page.name} no longer has these examples")

    def test_every_page(self):
        for page in PAGES:
            self.run_page(page)
