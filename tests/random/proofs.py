#!/usr/bin/env python3
"""Asks .why of rows of random programs. Every proof must be whole, free of cycles and in the user's terms."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

from generate import generate
from seeds import option_parser, seeds
from syntax import Atom, Subsumption, constant, files, parts, text

ROWS_PER_RELATION = 4
TIMEOUT_SECONDS = 20
STEP = re.compile(
    r"(?P<margin>[│├└─ ]*)(\[\d+\] )?(?P<text>.*?)(  (?P<note>fact|by rule \d+|see \[\d+\]|derived, .*))?"
)


def fact_text(relation, row):
    return text(Atom(relation.name, tuple(map(constant, row, relation.types))))


def read_proof(lines):
    """The premises of each derived fact, and each fact's note."""
    premises, notes, above = {}, {}, []
    for step in (STEP.fullmatch(line) for line in lines if not line.startswith("rule ")):
        del above[len(step["margin"]) // 3 :]
        if step["note"] and any(above):
            premises[next(filter(None, reversed(above)))].append(step["text"])
        above.append(step["note"] and step["text"])
        if step["note"] and not step["note"].startswith("see"):
            premises.setdefault(step["text"], [])
            notes[step["text"]] = step["note"]
    return premises, notes


def has_cycle(premises):
    left = dict(premises)
    while proved := [fact for fact, needs in left.items() if not any(need in left for need in needs)]:
        for fact in proved:
            del left[fact]
    return bool(left)


def fault_in(program, lines):
    premises, notes = read_proof(lines)
    subsumes = any(parts(program, Subsumption))
    asserting = {relation.name for relation in program.relations() if relation.facts}
    for fact, note in notes.items():
        if "#" in fact.partition("(")[0] or (note == "fact" and fact.partition("(")[0] not in asserting):
            return f"{fact} is not the user's fact"
        if note.startswith("derived") and not subsumes:
            return f"{fact} is unexplained"
    return "there is a cycle" if has_cycle(premises) else "" if notes else "there is no proof"


def fault_of(engine, seed, size):
    program, rows, _ = generate(seed, size)
    rng, questions = Random(seed), []
    for relation in program.relations():
        if "inline" not in relation.qualifiers:
            held = sorted(rows[relation.name])
            questions += [fact_text(relation, row) for row in rng.sample(held, min(len(held), ROWS_PER_RELATION))]
    flags = rng.choice([[], ["--tiny-pieces"], ["--disable-rewrites=all"]])
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "facts").mkdir()
        for name, content in files(program, seed).items():
            (Path(scratch) / name).write_bytes(content.encode())
        done = subprocess.run(
            [engine, "-w", "-F", "facts", *flags, "-i", "program.dl"],
            input="".join(f".why {question}.\n?- true.\n" for question in questions),
            cwd=scratch,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    if done.returncode:
        return f"exit status {done.returncode}\n{done.stderr}"
    for question, proof in zip(questions, re.split(r"(?m)^true\n", done.stdout)[:-1], strict=True):
        if fault := fault_in(program, proof.split("\n")[:-1]):
            return f".why {question}: {fault}\n{proof}{files(program, seed)['program.dl']}"
    return ""


def main():
    options = option_parser(__doc__, 100).parse_args()
    for seed in seeds(options):
        try:
            fault = fault_of(options.engine, seed, options.size)
        except subprocess.TimeoutExpired:
            fault = "timeout"
        if fault:
            print(f"=== seed {seed}: {fault}")
            return 1
    print(f"the proofs of {options.count} programs passed")
    return 0


if __name__ == "__main__":
    sys.exit(main())
