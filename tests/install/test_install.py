"""Installs the build, moves it, and builds the program and the CMake project of docs/c.md against it."""

import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

MANUAL = (Path(__file__).resolve().parents[2] / "docs" / "c.md").read_text()


def block(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.S)[1]


class InstallTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        cls.prefix = cls.folder / "moved"
        cls.output("cmake", "--install", os.environ["NJ_BUILD"], "--prefix", "installed")
        (cls.folder / "installed").rename(cls.prefix)
        cls.libraries = next(cls.prefix.rglob("libnatterjack.a")).parent
        (cls.folder / "paths.c").write_text(block("c"))

    @classmethod
    def output(cls, *command, **variables):
        done = subprocess.run(
            command, cwd=cls.folder, env=os.environ | variables, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise AssertionError(f"{command} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def assert_runs(self, program, is_shared, **variables):
        self.assertEqual(sorted(self.output(program, **variables).split()), ["b", "c"])
        self.assertEqual("libnatterjack.so" in self.output("ldd", program, **variables), is_shared)

    def flags(self, *options):
        text = self.output("pkg-config", *options, "natterjack", PKG_CONFIG_PATH=str(self.libraries / "pkgconfig"))
        return shlex.split(text)

    def test_pkg_config(self):
        self.output("cc", "paths.c", "-o", "shared", *self.flags("--cflags", "--libs"))
        self.assert_runs("./shared", True, LD_LIBRARY_PATH=str(self.libraries))
        flags = [
            flag.replace("-lnatterjack", "-l:libnatterjack.a") for flag in self.flags("--cflags", "--libs", "--static")
        ]
        self.output("cc", "paths.c", "-o", "static", *flags)
        self.assert_runs("./static", False)

    def test_cmake_package(self):
        static = "add_executable(alone paths.c)\ntarget_link_libraries(alone PRIVATE natterjack::static)\n"
        (self.folder / "CMakeLists.txt").write_text(block("cmake") + static)
        self.output("cmake", "-S", ".", "-B", "outside", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.output("cmake", "--build", "outside")
        self.assert_runs("outside/paths", True)
        self.assert_runs("outside/alone", False)

    def test_the_header_serves_cplusplus(self):
        (self.folder / "header.cpp").write_text("#include <natterjack.h>\n")
        self.output("c++", "-fsyntax-only", "-Wall", "-Werror", "header.cpp", *self.flags("--cflags"))

    def test_every_command_that_was_built_is_installed(self):
        built = {path.name for path in Path(os.environ["NJ_BUILD"]).glob("natterjack*") if os.access(path, os.X_OK)}
        self.assertEqual({path.name for path in (self.prefix / "bin").iterdir()}, built)

    def test_the_man_page_has_every_flag(self):
        flags = set(re.findall(r"(?m)^ +(?:-., )?(--[a-z-]+)", self.output(self.prefix / "bin/natterjack", "--help")))
        page = (self.prefix / "share/man/man1/natterjack.1").read_text().replace("\\-", "-")
        self.assertGreater(len(flags), 20)
        self.assertEqual(flags, set(re.findall(r"--[a-z-]+", page)))

    def complete(self, *words):
        script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _natterjack "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"
        """
        completion = self.prefix / "share/bash-completion/completions/natterjack"
        return self.output("bash", "-c", script, completion, self.prefix / "bin/natterjack", *words).split()

    def test_completion(self):
        self.assertEqual(self.complete("--mem"), ["--memory-limit"])
        self.assertEqual(self.complete("setjoin", "--wit"), ["--witnesses"])
        self.assertEqual(self.complete("--word-size", "=", "3"), ["32"])
        self.assertEqual(self.complete("setj"), ["setjoin"])
        self.assertEqual(self.complete("path"), ["paths.c"])
        self.assertTrue((self.prefix / "share/zsh/site-functions/_natterjack").is_file())
        self.assertTrue((self.prefix / "share/fish/vendor_completions.d/natterjack.fish").is_file())
