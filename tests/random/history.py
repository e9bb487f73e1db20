"""A program and the transactions that follow its load, and the state in which each leaves the database."""

from dataclasses import dataclass, replace
from functools import lru_cache

from naive import Evaluator, Table
from syntax import Aggregate, Atom, Call, Program, Relation, Rule, Stratum, Var, Wildcard, node, parts

TRIPWIRE = "tripwire"  # a rule divides by each of its values


@node
class Switched:
    """Stands in a stratum for a rule that is added and dropped on its own."""

    number: int
    rule: object


@node
class Switch:
    """Adds the rule, or drops it if it is there."""

    number: int


@node
class Change:
    verb: str  # insert, delete or replace
    relation: str
    rows: tuple
    in_bulk: bool


@node
class Update:
    relation: str
    old: tuple
    new: tuple


@node
class Look:
    """Reads inside a transaction, which makes the engine apply what it has so far. None matches any value."""

    relation: str
    pattern: tuple


@node
class Transaction:
    steps: tuple
    ending: str  # commit, rollback, fail, or alone for one step outside a transaction
    fault_at: int = 0  # the allocation that fails or is interrupted, in the runs that have faults


@node
class History:
    program: Program
    transactions: tuple


@dataclass(frozen=True)
class State:
    facts: dict  # the asserted rows, by relation
    switched_on: frozenset = frozenset()

    def after(self, step):
        match step:
            case Switch(number):
                return replace(self, switched_on=self.switched_on ^ {number})
            case Change(verb, name, rows):
                old = self.facts[name]
                new = {"insert": old.union, "delete": old.difference, "replace": frozenset}[verb](rows)
            case Update(name, old_row, new_row):
                new = self.facts[name] - {old_row} | {new_row}
            case _:
                return self
        return replace(self, facts=self.facts | {name: new})


def loaded(program):
    return State({relation.name: frozenset(relation.facts) for relation in program.relations()})


def stored(program):
    return [relation for relation in program.relations() if "inline" not in relation.qualifiers]


def tripwire(relation):
    """Strata that fail once the tripwire holds 0, and not before `relation` has been brought up to date."""
    x, n = Var("x", "number"), Var("n", "number")
    size = Aggregate(n, "count", None, (Atom(relation.name, (Wildcard(),) * len(relation.types)),), ())
    rule = Rule((Atom("tripped", (Call("/", (n, x), "number"),)),), (Atom(TRIPWIRE, (x,)), size))
    return Stratum((Relation(TRIPWIRE, ("number",)),)), Stratum((Relation("tripped", ("number",)),), (rule,))


def has_tripwire(program):
    """The shrinker may have taken it apart."""
    return any(program.strata[-2:] == tripwire(relation) for relation in program.relations())


def rules_in_force(stratum, state):
    rules = (each for each in stratum.rules if type(each) is not Switched or each.number in state.switched_on)
    return tuple(each.rule if type(each) is Switched else each for each in rules)


def reads(stratum):
    """The relations of earlier strata that its rules mention."""
    return sorted({atom.relation for atom in parts(stratum.rules, Atom)} - {each.name for each in stratum.relations})


class Oracle:
    """Computes a state's relations afresh. It only remembers a stratum's result for the very same rules and rows."""

    def __init__(self, program, budget):
        self.strata, self.budget = program.strata, budget
        self.reads = [reads(stratum) for stratum in program.strata]
        self.numbers = [{each.number for each in parts(stratum.rules, Switched)} for stratum in program.strata]
        self.stratum_rows = lru_cache(None)(self.stratum_rows)

    def stratum_rows(self, index, switched_on, facts, inputs):
        stratum = self.strata[index]
        if not stratum.rules and not any(each.qualifiers or each.choice_domains for each in stratum.relations):
            return facts
        relations = tuple(replace(each, facts=rows) for each, rows in zip(stratum.relations, facts))
        evaluator = Evaluator(dict(zip(self.reads[index], map(Table, inputs))), self.budget)
        return evaluator.add(
            replace(stratum, relations=relations, rules=rules_in_force(stratum, State({}, switched_on)))
        )

    def rows(self, state):
        """By relation. Raises NoAnswer, or KeyError for a program that the shrinker has broken."""
        result = {}
        for index, stratum in enumerate(self.strata):
            names = [relation.name for relation in stratum.relations]
            facts, inputs = (
                tuple(state.facts[name] for name in names),
                tuple(result[name] for name in self.reads[index]),
            )
            result.update(zip(names, self.stratum_rows(index, state.switched_on & self.numbers[index], facts, inputs)))
        return result
