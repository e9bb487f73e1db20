#!/usr/bin/env python3
"""Runs the cases in .test files, whose format docs/contributing.md describes."""

import argparse
import difflib
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

TESTS = Path(__file__).resolve().parent
TIMEOUT_SECONDS = 120
ENCODING = {"encoding": "utf-8", "errors": "surrogateescape"}  # keeps any bytes as they are

EXCERPTS = ("stdout has", "stdout lacks")  # picked from the output, so --update leaves them alone

# None of these may change an answer.
REPLAYS = (["-j1"], ["-j4"], ["--disable-rewrites=all"], ["--wide-keys"], ["--tiny-pieces", "-j4"])

CLUSTER_REPLAYS = ((1, []), (2, []), (3, ["--tiny-pieces"]), (4, ["--tiny-pieces", "-j2"]))
ONE_MACHINE = "Not on a cluster"  # in a case's remarks

# A sanitizer exits with 1 unless told otherwise, which would pass for an expected error.
ENVIRONMENT = os.environ | {
    name: os.environ.get(name, "") + ":exitcode=99" for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS")
}


@dataclass
class Case:
    line: int
    preamble: str = ""  # the title line and any remarks before the first section
    sections: dict[str, str] = field(default_factory=dict)
    gap: str = ""  # the blank line before the next title

    def text(self):
        return self.preamble + "".join(f"--- {header}\n{body}" for header, body in self.sections.items()) + self.gap


def is_expectation(header):
    return header in ("stdout", "stderr", "error", *EXCERPTS) or header.startswith("expect ")


def parse(path):
    """The file's cases, whose texts add up to the file."""
    cases, line = [], 1
    for text in re.split(r"(?m)^(?==== )", path.read_bytes().decode(**ENCODING)):
        case = Case(line, gap="\n" if text.endswith("\n\n") else "")
        case.preamble, *parts = re.split(r"(?m)^--- (.*)\n?", text.removesuffix(case.gap))
        case.sections = dict(zip(parts[::2], parts[1::2]))
        if 2 * len(case.sections) != len(parts):
            sys.exit(f"{path}:{line}: the case has two sections with one header")
        if (case.sections or text.startswith("=== ")) and not any(map(is_expectation, case.sections)):
            sys.exit(f"{path}:{line}: the case expects nothing")
        cases.append(case)
        line += text.count("\n")
    return cases


def observe(engine, case, flags):
    """Runs a case. Returns the exit status, and what came in place of each expectation."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "facts").mkdir()
        (folder / "out").mkdir()
        for header, body in case.sections.items():
            if not is_expectation(header) and header not in ("args", "stdin"):
                (folder / header).parent.mkdir(parents=True, exist_ok=True)
                (folder / header).write_bytes(body.encode(**ENCODING))
        programs = [name for name in ("program.dl", "program.dt", "program.sql") if name in case.sections]
        if "stdin" not in case.sections:
            programs = programs or ["program.dl"]
        done = subprocess.run(
            [*engine, "-F", "facts", "-D", "out", *shlex.split(case.sections.get("args", "")), *flags, *programs],
            input=case.sections.get("stdin", "").encode(**ENCODING),
            capture_output=True,
            cwd=folder,
            env=ENVIRONMENT,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        streams = {"stderr": done.stderr, "error": done.stderr} | dict.fromkeys(("stdout", *EXCERPTS), done.stdout)
        for header in case.sections:
            output = folder / "out" / header.removeprefix("expect ")
            if header.startswith("expect ") and output.is_file():
                streams[header] = output.read_bytes()
        return done.returncode, {header: data.decode(**ENCODING) for header, data in streams.items()}


def mismatch(header, expected, actual):
    """Why `actual` does not meet an expectation, or nothing."""
    if header in ("stderr", "error"):
        missing = [line for line in expected.splitlines() if line not in actual]
        if missing or (actual and not expected.strip()):
            return "".join(f"stderr lacks: {line}\n" for line in missing) + f"stderr was:\n{actual}"
        return ""
    if header in EXCERPTS:
        wrong = [line for line in expected.splitlines() if (line in actual) != (header == "stdout has")]
        return "".join(f"not so: {header} {line}\n" for line in wrong) + f"stdout was:\n{actual}" if wrong else ""
    lines = expected.splitlines(keepends=True), actual.splitlines(keepends=True)
    return "".join(difflib.unified_diff(*lines, header, "actual"))


def check(engine, case, flags, update):
    """What went wrong in one run of a case, or nothing. With `update`, the case takes on what came instead."""
    try:
        status, actual = observe(engine, case, flags)
    except subprocess.TimeoutExpired:
        return f"still running after {TIMEOUT_SECONDS} s\n"
    expected_status = int("error" in case.sections)
    if status != expected_status:
        return f"exit status {status}, expected {expected_status}\n{actual['stderr']}"
    report = ""
    for header in filter(is_expectation, case.sections):
        if header not in actual:
            report += f"{header}: the file was not written\n"
        elif problem := mismatch(header, case.sections[header], actual[header]):
            if update and header not in EXCERPTS:
                case.sections[header] = actual[header]
            else:
                report += problem
    return report


def runs_of(case, options):
    """The commands and flags to run a case with."""
    if options.cluster:
        return [(shlex.split(options.cluster.format(ranks=ranks)), flags) for ranks, flags in CLUSTER_REPLAYS]
    replayed = "error" not in case.sections and "--explain" not in case.sections.get("args", "")
    return [([options.engine.resolve()], flags) for flags in (([], *REPLAYS) if replayed else ([],))]


def suits_cluster(case):
    """Plans differ there."""
    return "--explain" not in case.sections.get("args", "") and ONE_MACHINE not in case.preamble


def passes(path, case, options):
    for engine, flags in runs_of(case, options):
        if report := check(engine, case, flags, options.update and not flags and not options.cluster):
            title = case.preamble.partition("\n")[0].removeprefix("=== ")
            print(f"{path}:{case.line}: FAILED {title} {shlex.join(engine[1:] + flags)}\n{report}")
            return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "paths", nargs="*", type=Path, default=[TESTS / "cases"], help=".test files, or folders of them"
    )
    parser.add_argument("--engine", type=Path, default=TESTS.parent / "build" / "natterjack")
    parser.add_argument("--cluster", metavar="COMMAND", help="run this instead, with 1 to 4 for its {ranks}")
    parser.add_argument("--only", default="", metavar="TEXT", help="run the cases whose title holds TEXT")
    parser.add_argument("--update", action="store_true", help="rewrite the expectations that are not met")
    options = parser.parse_args()
    sys.stdout.reconfigure(errors="backslashreplace")

    results = []
    for root in options.paths:
        for path in sorted(root.rglob("*.test")) if root.is_dir() else [root]:
            cases = parse(path)
            chosen = [case for case in cases if case.sections and options.only in case.preamble]
            chosen = [case for case in chosen if not options.cluster or suits_cluster(case)]
            results += [passes(path, case, options) for case in chosen]
            if options.update:
                path.write_bytes("".join(case.text() for case in cases).encode(**ENCODING))
    print(f"{sum(results)} of {len(results)} cases passed")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
