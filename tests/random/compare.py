#!/usr/bin/env python3
"""Runs random programs through the engine, under random settings, and compares the answers with a naive evaluator's."""

import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from generate import generate
from naive import NoAnswer, evaluate
from sabotage import RELATION, sabotaged
from seeds import option_parser, seeds
from shrink import shrink
from syntax import COMPOUND, files, row_text

RUNS_PER_PROGRAM = 4
TIMEOUT_SECONDS = 20
SHRINK_SECONDS = 60


@dataclass(frozen=True)
class Run:
    """One of the ways to run a program, which must all give the same answer."""

    flags: tuple
    salt: int  # orders the rules and their literals
    outputs: frozenset  # the rest may be inlined, pruned or computed on demand
    counted: frozenset
    ranks: int = 1  # on a cluster


@dataclass(frozen=True)
class Failure:
    kind: str
    details: str


class Engine:
    def __init__(self, path, cluster=None):
        self.cluster = cluster
        self.path = path.resolve()
        listing = subprocess.run([self.path, "--list-rewrites"], capture_output=True, text=True, check=True)
        self.rewrites = [line.split()[0] for line in listing.stdout.splitlines()]
        version = subprocess.run([self.path, "--version"], capture_output=True, text=True, check=True)
        self.kernels = version.stdout.partition("Kernels:")[2].partition("\n")[0].split()

    def random_flags(self, rng, tiny_pieces, disables_rewrites):
        flags = [f"-j{rng.choice([1, 1, 2, 3, 4])}", f"--kernels={rng.choice(self.kernels)}"]
        flags += ["--wide-keys"] * (rng.random() < 0.3) + ["--tiny-pieces"] * tiny_pieces
        if disables_rewrites:
            disabled = rng.sample(self.rewrites, rng.randint(1, len(self.rewrites)))
            flags.append("--disable-rewrites=" + ("all" if rng.random() < 0.2 else ",".join(disabled)))
        return tuple(flags)

    def random_runs(self, program, seed):
        rng = Random(seed)
        names = [relation.name for relation in program.relations() if "inline" not in relation.qualifiers]
        for i in range(RUNS_PER_PROGRAM):
            flags = self.random_flags(rng, rng.random() < 0.6, disables_rewrites=i >= RUNS_PER_PROGRAM // 2)
            outputs = [name for name in names if i % 2 == 0 or name == names[-1] or rng.random() < 0.2]
            counted = [name for name in names if rng.random() < 0.1]
            yield Run(flags, rng.randrange(2**32), frozenset(outputs), frozenset(counted), (seed + i) % 4 + 1)

    def failure(self, program, rows, run):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "facts").mkdir()
            for name, content in inputs(program, run).items():
                (folder / name).write_bytes(content.encode())
            engine = shlex.split(self.cluster.format(ranks=run.ranks)) if self.cluster else [self.path]
            command = [*engine, "-F", "facts", *run.flags, "program.dl"]
            try:
                done = subprocess.run(command, cwd=folder, capture_output=True, timeout=TIMEOUT_SECONDS, check=False)
            except subprocess.TimeoutExpired:
                return Failure("timeout", "")
            if done.returncode:
                message = done.stderr.decode(errors="replace")
                error = re.search(r'error\[[^"\n]*?(?="| in |$)', message, re.M) if done.returncode == 1 else None
                return Failure(error[0] if error else f"status {done.returncode}", message[-3000:])
            sizes = [f"{each.name}\t{len(rows[each.name])}" for each in program.relations() if each.name in run.counted]
            problems = difference("sizes", sorted(sizes), sorted(done.stdout.decode().splitlines()))
            for relation in program.relations():
                if relation.name in run.outputs:
                    problems += wrong_rows(relation, rows[relation.name], folder / f"{relation.name}.csv")
            return Failure("wrong answer", problems) if problems else None


def inputs(program, run):
    result = files(program, run.salt)
    for relation in program.relations():
        result["program.dl"] += f".output {relation.name}\n" * (relation.name in run.outputs)
        result["program.dl"] += f".printsize {relation.name}\n" * (relation.name in run.counted)
    return result


def difference(name, expected, actual):
    if expected == actual:
        return ""
    missing, extra = list(Counter(expected) - Counter(actual)), list(Counter(actual) - Counter(expected))
    if not missing and not extra:
        return f"{name}: the rows are out of order\n"
    return f"{name}: {len(missing)} rows missing {missing[:5]}, {len(extra)} extra {extra[:5]}\n"


def wrong_rows(relation, rows, path):
    expected, actual = [row_text(row) for row in sorted(rows)], path.read_text(encoding="utf-8").splitlines()
    if "float" in relation.types:  # any spelling of the right value will do
        readers = [float if type_name == "float" else str for type_name in relation.types]
        actual = [
            row_text([read(cell) for read, cell in zip(readers, line.split("\t"), strict=True)]) for line in actual
        ]
    if any(type_name in COMPOUND for type_name in relation.types):  # Python orders these in another way
        expected, actual = sorted(expected), sorted(actual)
    return difference(relation.name, expected, actual)


def shrunk_case(engine, program, budget, run, failure):
    """The smallest failing program found in the time allowed, as a case for a .test file."""
    deadline = time.monotonic() + SHRINK_SECONDS

    def fails(candidate, way=run):
        nonlocal failure
        if time.monotonic() > deadline:
            return False
        try:
            rows = evaluate(candidate, budget)
        except (NoAnswer, KeyError):
            return False
        found = engine.failure(candidate, rows, way)
        if found and found.kind == failure.kind:
            failure = found
        return found is failure

    # Taking literals from a rule that is wrongly rejected would soon give one that is rightly rejected.
    kept = ("body", "relations", "heads", "qualifiers") if "unbound-variable]: variable" in failure.kind else ()
    program = shrink(program, fails, kept)
    for flag in run.flags:
        simpler = replace(run, flags=tuple(each for each in run.flags if each != flag))
        if not flag.startswith("-j") and fails(program, simpler):
            run = simpler
    rows, sections = evaluate(program, budget), {"args": shlex.join(run.flags) + "\n"} | inputs(program, run)
    for name in sorted(run.outputs & rows.keys()):
        sections[f"expect {name}.csv"] = "".join(row_text(row) + "\n" for row in sorted(rows[name]))
    return failure.details + "".join(f"--- {header}\n{body}" for header, body in sections.items())


def announce(seed, kind, options):
    command = [sys.argv[0], "--engine", str(options.engine), "--seed", str(seed), "--count", "1"]
    command += ["--size", options.size] if options.size else []
    command += ["--cluster", options.cluster] if options.cluster else []
    print(f"=== seed {seed}: {kind}\nTo repeat: {shlex.join(command)}", flush=True)


def passes(engine, seed, options):
    program, rows, budget = generate(seed, options.size)
    runs = list(engine.random_runs(program, seed))
    for run in runs:
        if failure := engine.failure(program, rows, run):
            announce(seed, failure.kind + f" on {run.ranks} ranks" * bool(options.cluster), options)
            print(failure.details if options.no_shrink else shrunk_case(engine, program, budget, run, failure))
            return False
    if faulty := sabotaged(program, rows, budget, seed):
        run = replace(runs[seed % len(runs)], outputs=frozenset([RELATION]), counted=frozenset())
        failure = engine.failure(faulty, {RELATION: ()}, run)
        if not failure or not failure.kind.startswith("error[undefined-result]"):
            announce(seed, "a division by zero was not reported", options)
            print(failure.details if failure else "", *run.flags, "\n" + inputs(faulty, run)["program.dl"])
            return False
    return True


def main():
    parser = option_parser(__doc__, 200, shrinks=True)
    parser.add_argument("--cluster", metavar="COMMAND", help="run this instead, with 1 to 4 for its {ranks}")
    options = parser.parse_args()

    engine, results = Engine(options.engine, options.cluster), Counter()
    for seed in seeds(options):
        results[passes(engine, seed, options)] += 1
        if results[False] == options.failures:
            break
    print(f"{results[True]} of {results.total()} programs passed, on kernels {', '.join(engine.kernels)}")
    return int(results[False] > 0)


if __name__ == "__main__":
    sys.exit(main())
