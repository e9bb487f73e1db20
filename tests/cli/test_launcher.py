"""The executables that -o writes."""

import os
import shutil

from harness import BUILD, ENGINE, CommandTest

SHELL_TEXT = "$(touch x) `touch x` '; touch x #"


class Launcher(CommandTest):
    def test_it_needs_no_source_no_preprocessor_and_no_engine(self):
        self.write("build/include/rule.dl", "r(x + STEP, TEXT) :- a(x).\n")
        self.write("build/declarations.dl", ".once\n.decl a(x: number)\n.decl r(x: number, s: symbol)\n")
        includes = '.include "declarations.dl"\n' * 2 + '#include "rule.dl"\n'
        self.write("build/p.dl", f'#define TEXT "{SHELL_TEXT}"\n{includes}.input a\n.output r\n')
        engine = shutil.copy(ENGINE, self.folder / "build")
        self.command(
            "-MSTEP=1", "-Iinclude", "--word-size=32", "-o", "made", "p.dl", engine=engine, cwd=self.folder / "build"
        )
        self.assertFalse((self.folder / "build/r.csv").exists())
        copy = shutil.copy(self.folder / "build/made", self.folder / "copy")
        shutil.rmtree(self.folder / "build")

        self.write("in/a.facts", "2147483647\n")
        self.command("--facts=in", "--output=in", "-j2", engine=copy, env=os.environ | {"PATH": ""})
        self.assertEqual(self.read("in/r.csv"), f"-2147483648\t{SHELL_TEXT}\n")

    def test_its_flags_are_defaults_and_its_libraries_are_found_from_anywhere(self):
        self.write(
            "p.dl", ".functor halve(x: float): float\n.decl a, r(x: float)\n.input a\n.output r\nr(@halve(x)) :- a(x)."
        )
        self.write("work/first/a.facts", "3\n")
        self.write("work/second/a.facts", "5\n")
        (self.folder / "lib").symlink_to(BUILD / "tests/words64")
        self.command("p.dl", "-Ffirst", "-Llib", "-omade")
        for flags, half in (([], "1.5\n"), (["-F", "second"], "2.5\n")):
            self.command(*flags, engine=self.folder / "made", cwd=self.folder / "work")
            self.assertEqual(self.read("work/r.csv"), half)

    def test_its_messages_point_into_the_source(self):
        self.write("p.dl", '#include "rule.dl"\n')
        self.write("rule.dl", ".type T\n.decl a, r(x: number)\na(0).\n.output r\nr(1 / x) :- a(x).\n")
        self.assertIn("warning", self.command("p.dl", "-o", "made").stderr)
        (self.folder / "rule.dl").unlink()
        message = self.command(engine=self.folder / "made", status=1).stderr
        self.assertRegex(message, r"rule\.dl:5:.*division by zero")
        self.assertNotIn("warning", message)

    def test_with_c_it_also_runs(self):
        self.write("p.dl", ".decl r()\nr().\n.printsize r")
        self.assertEqual(self.command("-c", "-o", "made", "p.dl").stdout, "r\t1\n")
        self.assertEqual(self.command(engine=self.folder / "made").stdout, "r\t1\n")

    def test_failures_leave_no_file(self):
        self.write("bad.dl", "r(1).")
        self.write("p.dl", ".decl r()")
        self.command("bad.dl", "-o", "made", status=1)
        self.assertIn("cannot write", self.command("p.dl", "-o", "absent/made", status=1).stderr)
        self.assertEqual(sorted(os.listdir(self.folder)), ["bad.dl", "p.dl"])

    def test_it_refuses_another_program_and_notices_damage(self):
        self.write("p.dl", ".decl r()")
        self.command("p.dl", "-o", "made")
        made = self.folder / "made"
        self.assertIn("only runs the program", self.command("p.dl", engine=made, status=1).stderr)
        os.truncate(made, made.stat().st_size - 1)
        self.assertIn("has lost its program", self.command(engine=made, status=1).stderr)
