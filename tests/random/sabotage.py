"""Adds to a program a division by zero that must be reported, since a binding that satisfies a whole body meets it."""

from dataclasses import replace
from random import Random

from naive import Evaluator, NoAnswer, Table
from syntax import LIMITS, Atom, Call, Const, Program, Relation, Rule, Stratum, Var, parts

RELATION = "quotient"


def sabotaged(program, rows, budget, seed):
    """The program with a copy of one of its rules whose head fails for one value; None if the rule does not suit."""
    rng = Random(seed)
    rules = [rule for stratum in program.strata for rule in stratum.rules if type(rule) is Rule]
    if not rules:
        return None
    rule = rng.choice(rules)
    try:
        bindings = Evaluator({name: Table(each) for name, each in rows.items()}, budget).solve(rule.body, [{}])
    except NoAnswer:
        return None
    integers = [var for var in parts(rule.heads, Var) if var.type in LIMITS]
    if not bindings or not integers:
        return None
    var = rng.choice(integers)
    value = rng.choice(sorted({binding[var.name] for binding in bindings}))
    divisor = Call("-", (var, Const(value, var.type)), var.type)
    head = Atom(RELATION, (Call("/", (Const(1, var.type), divisor), var.type),))
    stratum = Stratum((Relation(RELATION, (var.type,)),), (replace(rule, heads=(head,)),))
    return Program((*program.strata, stratum))
