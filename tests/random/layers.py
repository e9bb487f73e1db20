#!/usr/bin/env python3
"""Checks that rules which are added one by one mean the same in layers as in one program.

Each seed gives a session of the shell, with undeclared relations, faulty rules, drops and transactions. It is played as
it is, where so small a program is always built whole, and under --tiny-pieces, where it is built in layers."""

import difflib
import random
import subprocess
import sys

from seeds import option_parser, seeds

CONSTANTS = ["1", "2", "3"] * 8 + ["2.5", '"a"', "-1", "4u", "[1, 2]", "$Leaf()"]
TYPES = ["number"] * 6 + ["float", "unsigned", "symbol", "Small", "Small", "Large", "Pair", "Tree"]
TESTS = ["x < y", "x != 2", "x band 1 = 1", "x + 0.5 > y", "x / (y - 3) < 9", "strlen(x) > 0", "!{other}(y, x)"]


def rule(rng, head, names):
    first, second, other = (rng.choice(names) for _ in range(3))
    bodies = [
        f"{first}(x, y)",
        f"{first}(x, z), {second}(z, y)",
        f"{head}(x, z), {rng.choice([head, first])}(z, y)",
        f"{first}(x, y), {rng.choice(TESTS).format(other=other)}",
        f"{first}(x, _), y = {rng.choice(['count', 'min z', 'sum z'])} : {{ {second}(x, z) }}",
        f"{first}(x, _), y = {rng.choice(CONSTANTS)}",
        f"{first}(x, z), y = {rng.choice(['as(z * 1, Small)', 'as([x, z], Pair)', '$Node(z)'])}",
        f"{first}(_, {rng.choice(['[x, y]', '$Node(x)'])}), {second}(x, y)",
    ]
    return f"{head}(x, y) :- {rng.choice(bodies)}."


def statement(rng, names):
    """Most are about a new relation or a recent one."""
    new, recent, any_name = f"r{len(names)}", rng.choice(names[-2:]), rng.choice(names)
    row = f"({rng.choice(CONSTANTS)}, {rng.choice(CONSTANTS)})"
    column, qualifier = rng.choice(TYPES), rng.choice(["", "", "", "eqrel", "inline"])
    choices = {
        rule(rng, new, names): 10,
        rule(rng, recent, [*names, new]): 4,
        rule(rng, any_name, names): 1,
        f".decl {rng.choice([new, new, new, any_name])}(a: {column}, b: {column}) {qualifier}": 3,
        f"+{rng.choice([new, recent, any_name])}{row}.": 8,
        f"-{any_name}{row}.": 2,
        f".why {recent}(1, 2)": 2,
        f"?- {recent}(x, y), {any_name}(y, z).": 2,
        f"?- {recent}(1, y).": 1,
        f".drop {rng.randint(1, len(names) + 2)}": 2,
        f"CREATE MATERIALIZED VIEW v{len(names)} AS SELECT count(*) FROM {recent};": 0.3,
        rng.choice([".begin", ".commit", ".rollback"]): 3,
    }
    chosen = rng.choices(list(choices), list(choices.values()))[0]
    if f"{new}(" in chosen:
        names.append(new)
    return chosen


def session(seed):
    rng, names = random.Random(seed), ["r0"]
    lines = [".type Small <: number", ".type Large <: number", ".type Pair = [a: number, b: number]"]
    lines += [".type Tree = Leaf {} | Node {a: number}", "+r0(1, 2). +r0(2, 3)."]
    for _ in range(30):
        lines += [statement(rng, names), ".list"]
    return "\n".join([*lines, *(f"?- {name}(x, y)." for name in names), ""])


def play(engine, script, *flags):
    command, streams = [engine, "-j1", *flags], {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, input=script, text=True, timeout=60, check=False, **streams)
    assert done.returncode in (0, 1), f"status {done.returncode} for:\n{script}"
    return done.stdout.splitlines(keepends=True)


def main():
    options = option_parser(__doc__, 100, size=False).parse_args()
    for seed in seeds(options):
        script = session(seed)
        whole, layered = play(options.engine, script), play(options.engine, script, "--tiny-pieces")
        if whole != layered:
            sys.exit(f"seed {seed}:\n{script}\n{''.join(difflib.unified_diff(whole, layered, 'whole', 'layered'))}")
    print(f"{options.count} sessions passed")


if __name__ == "__main__":
    main()
