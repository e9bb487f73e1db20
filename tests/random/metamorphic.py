#!/usr/bin/env python3
"""Writes random programs again with other names, orders and threads, and with atoms and rules that add nothing.
The outputs must stay the same, byte for byte."""

import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from random import Random

from compare import TIMEOUT_SECONDS
from generate import generate
from seeds import option_parser, seeds
from syntax import Atom, Program, Rule, Subsumption, Var, Wildcard, files, parts

NAME = re.compile(r"\b[rv]\d+\b")  # of a relation or a variable


def with_redundant_atom(rule, rng):
    """One of its atoms again, with some terms left open."""
    atoms = [literal for literal in rule.body if type(literal) is Atom]
    if type(rule) is not Rule or not atoms:
        return rule
    atom = rng.choice(atoms)
    terms = tuple(term if rng.random() < 0.6 else Wildcard() for term in atom.terms)
    return replace(rule, body=(*rule.body, replace(atom, terms=terms)))


def with_redundancy(program, rng):
    inline = {relation.name for relation in program.relations() if "inline" in relation.qualifiers}
    strata = []
    for stratum in program.strata:
        rules = []
        for rule in stratum.rules:
            is_stored = inline.isdisjoint(atom.relation for atom in parts(rule, Atom))  # or its terms may need values
            rules += [rule] * rng.randrange(2) + [with_redundant_atom(rule, rng) if is_stored else rule]
        for relation in stratum.relations:
            is_plain = not (relation.qualifiers or relation.choice_domains or list(parts(stratum, Subsumption)))
            if is_plain and rng.random() < 0.3:
                atom = Atom(relation.name, tuple(Var(f"same{i}", each) for i, each in enumerate(relation.types)))
                rules.append(Rule((atom,), (atom,)))
        strata.append(replace(stratum, rules=tuple(rules)))
    return Program(tuple(strata))


def outputs(engine, program, salt, threads, rename=str):
    names = [relation.name for relation in program.relations() if "inline" not in relation.qualifiers]
    texts = files(program, salt)
    texts["program.dl"] = rename(texts["program.dl"] + "".join(f".output {name}\n" for name in names))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "facts").mkdir()
        for path, text in texts.items():
            (folder / rename(path)).write_bytes(text.encode())
        command = [engine, "-w", "-F", "facts", f"-j{threads}", "program.dl"]
        if subprocess.run(command, cwd=folder, timeout=TIMEOUT_SECONDS, check=False).returncode:
            sys.exit(f"This was refused, with {threads} threads:\n{texts['program.dl']}")
        return {name: (folder / f"{rename(name)}.csv").read_bytes() for name in names}, texts["program.dl"]


def renaming(rng):
    """To names that are ordered in another way."""
    new_names = {}

    def new_name(old):
        return new_names.setdefault(old[0], f"{rng.choice(['Z', 'a', 'm_', 'zz'])}{rng.randrange(999)}_{old[0]}")

    return lambda text: NAME.sub(new_name, text)


def main():
    options = option_parser(__doc__, 200, size=False).parse_args()
    engine = options.engine
    for seed in seeds(options):
        program, rng = generate(seed, None)[0], Random(seed)
        expected, _ = outputs(engine, program, 0, 1)
        for variant in (program, with_redundancy(program, rng)):
            actual, text = outputs(engine, variant, rng.randrange(2**32), rng.randint(1, 4), renaming(rng))
            if wrong := [name for name in expected if actual[name] != expected[name]]:
                sys.exit(f"Seed {seed}: {', '.join(wrong)} changed in\n{text}")
    print(f"{options.count} programs passed")


if __name__ == "__main__":
    main()
