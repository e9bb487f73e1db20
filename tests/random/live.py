#!/usr/bin/env python3
"""Applies random transactions to random programs in a live database. After each, every relation and every change that
was reported must equal what a naive evaluator computes afresh."""

import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

from compare import SHRINK_SECONDS, TIMEOUT_SECONDS, Engine, Failure, difference
from history import Oracle
from naive import NoAnswer
from script import Run, Script
from seeds import BUILD, option_parser, seeds
from shrink import shrink
from transactions import generate_history

LEAST_MAINTAINED_SHARE = 0.8  # of the updates of strata that can be maintained, under --tiny-pieces
COUNTS = ("maintained", "computed", "restarted")


def random_runs(engine, seed):
    rng = Random(seed)
    for i, tiny_pieces in enumerate([True, False, rng.random() < 0.7, rng.random() < 0.7]):
        flags = engine.random_flags(rng, tiny_pieces, disables_rewrites=i == 2 and rng.random() < 0.5)
        fault = rng.choice(["refuse", "refuse", "interrupt"]) if i == 3 else ""
        yield Run(flags, rng.randrange(2**32), fault, is_quiet=i == 2 or (i == 3 and rng.random() < 0.3))


def wrong_line(lines, replies, tally):
    """The first line whose reply is wrong, as a failure. Adds the counts of strata to the tally."""
    counts = None
    for number, (line, reply) in enumerate(zip(lines, replies), 1):
        where = f"line {number}, {line.words[:40]!r}"
        if line.words == "counts":
            before, counts = counts, Counter(dict(zip(COUNTS, map(int, reply[0].split()))))
            tally += counts - before if before else Counter()
            if not line.may_compute and counts["computed"] != before["computed"]:
                return Failure("a stratum that must be maintained was computed afresh", where + "\n")
        elif line.may_skip and reply == ["skipped"]:
            continue
        elif problems := difference(where, sorted(line.expected), sorted(reply)):
            errors = [each for each in reply if each.startswith("error ")]
            return Failure(errors[0] if errors else "wrong answer", problems)
    return None


def script_text(lines):
    return "".join(line.words + "\n" for line in lines)


def failure_of(replay, lines, run, tally):
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as script:
        script.write(script_text(lines))
        script.flush()
        try:
            done = subprocess.run(
                [replay, script.name, *run.flags], capture_output=True, timeout=TIMEOUT_SECONDS, check=False
            )
        except subprocess.TimeoutExpired:
            return Failure("timeout", "")
    replies = [[]]
    for printed in done.stdout.decode(errors="replace").splitlines():
        replies.append([]) if printed == "." else replies[-1].append(printed)
    replies.pop()
    messages = done.stderr.decode(errors="replace")
    failure = wrong_line(lines, replies, tally)
    if failure and failure.kind.startswith("error"):
        return replace(failure, details=failure.details + messages[-1000:])
    if not failure and (done.returncode or len(replies) != len(lines)):
        return Failure(f"status {done.returncode}", f"after line {len(replies)}\n{messages[-4000:]}")
    return failure


def shrunk_script(options, history, budget, run, failure):
    """The smallest failing history found in the time allowed, as a script."""
    deadline = time.monotonic() + SHRINK_SECONDS

    def lines_of(candidate, way):
        return Script(candidate, Oracle(candidate.program, budget), way).lines

    def fails(candidate, way=None):
        nonlocal failure
        if time.monotonic() > deadline:
            return False
        try:
            found = failure_of(options.replay, lines_of(candidate, way or run), way or run, Counter())
        except (NoAnswer, KeyError):
            return False
        if found and found.kind == failure.kind:
            failure = found
        return found is failure

    for flag in (None, *run.flags):
        simpler = replace(run, flags=tuple(each for each in run.flags if each != flag), fault=run.fault * bool(flag))
        run = simpler if fails(history, simpler) else run
    history = shrink(history, fails)
    script = script_text(lines_of(history, run))
    return f"{failure.details}--- {shlex.join([str(options.replay), 'SCRIPT', *run.flags])}\n{script}"


def passes(engine, seed, options, tally):
    history, oracle = generate_history(seed, options.size, options.transactions)
    for run in random_runs(engine, seed):
        is_tallied = "--tiny-pieces" in run.flags and not run.fault
        lines = Script(history, oracle, run).lines
        if failure := failure_of(options.replay, lines, run, tally if is_tallied else Counter()):
            command = [sys.argv[0], "--build", str(options.build), "--seed", str(seed), "--count", "1"]
            command += ["--size", options.size] if options.size else []
            command += ["--transactions", str(options.transactions)] if options.transactions else []
            print(f"=== seed {seed}: {failure.kind}\nTo repeat: {shlex.join(command)}\nFlags:", *run.flags, flush=True)
            if options.save:
                (options.save / f"{seed}.script").write_text(script_text(lines), encoding="utf-8")
            shrinks = not options.no_shrink and failure.kind != "timeout"
            print(shrunk_script(options, history, oracle.budget, run, failure) if shrinks else failure.details)
            return False
    tally["transactions"] += len(history.transactions)
    return True


def main():
    parser = option_parser(__doc__, 100, engine=False, shrinks=True)
    parser.add_argument("--build", type=Path, default=BUILD, help="the build folder")
    parser.add_argument("--transactions", type=int, help="for each program; by default 4 to 24, by its size")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="keep each failing script there, unshrunk")
    options = parser.parse_args()
    options.replay = options.build / "tests" / "bin" / "replay"

    engine, results, tally = Engine(options.build / "natterjack"), Counter(), Counter()
    for seed in seeds(options):
        results[passes(engine, seed, options, tally)] += 1
        if results[False] == options.failures:
            break
    print(f"{results[True]} of {results.total()} programs passed, with {tally['transactions']} transactions")
    print("Strata under --tiny-pieces:", ", ".join(f"{tally[name]} {name}" for name in COUNTS))
    if tally["maintained"] <= LEAST_MAINTAINED_SHARE * (tally["maintained"] + tally["restarted"]):
        print("Too few strata were maintained for this to be a test of maintaining.")
        return 1
    return int(results[False] > 0)


if __name__ == "__main__":
    sys.exit(main())
