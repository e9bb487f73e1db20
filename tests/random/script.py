"""Turns a history into a script for `replay`, with what each line must print."""

from dataclasses import dataclass, replace

from history import (
    TRIPWIRE,
    Change,
    Look,
    Switch,
    Switched,
    Update,
    has_tripwire,
    loaded,
    reads,
    rules_in_force,
    stored,
)
from syntax import (
    CONSTRUCTORS,
    TYPE_DECLARATIONS,
    Aggregate,
    Atom,
    Logic,
    Steps,
    Subsumption,
    declaration,
    parts,
    scrambled,
    text,
)


@dataclass(frozen=True)
class Run:
    """One of the ways to play a history, which must all print the same."""

    flags: tuple
    salt: int  # orders the rules and their literals; if it is even, they use what `replay` adds to the database
    fault: str = ""  # refuse or interrupt: each transaction is first tried with that fault
    is_quiet: bool = False  # reads the relations only at the end, since reading them may tidy the engine's state


@dataclass(frozen=True)
class Line:
    words: str
    expected: tuple = ()  # in any order
    may_skip: bool = False
    may_compute: bool = True  # for `counts`: whether a stratum may have been computed afresh since the last


def words_of(value, type_name):
    if value is None:
        return "_"
    if type_name == "float":
        return f"{value + 0.0:.17g}f"
    if not isinstance(value, tuple):
        return {"number": "{}", "unsigned": "{}u", "symbol": "'{}"}[type_name].format(value)
    _, types, form = CONSTRUCTORS[value[0]]
    start = "nil" if form == "nil" else f"{form[0]}{len(types)}{form[1:].partition('(')[0] * (form[0] == '$')}"
    return "\t".join([start, *map(words_of, value[1:], types)])


def with_extensions(rule):
    """The rule with the logic relation that `replay` adds in place of the built-in `range`, where the two agree."""

    def literal(each):
        is_replaced = type(each) is Steps and len(each.terms) == 2 and each.result.type == "number"
        return Logic(":steps", (each.result, *each.terms), "number") if is_replaced else each

    return replace(rule, body=tuple(map(literal, rule.body)))


def is_always_recomputed(stratum, state):
    """Choice and subsumption; a min or max through a recursion is a subsumption."""
    rules, own = rules_in_force(stratum, state), {relation.name for relation in stratum.relations}
    aggregated = {atom.relation for atom in parts(tuple(parts(rules, Aggregate)), Atom)}
    has_choice = any(relation.choice_domains for relation in stratum.relations)
    return has_choice or any(type(rule) is Subsumption for rule in rules) or bool(aggregated & own)


class Script:
    def __init__(self, history, oracle, run):
        self.program, self.oracle, self.run = history.program, oracle, run
        self.types = {relation.name: relation.types for relation in stored(self.program)}
        self.switched = {each.number: each.rule for each in parts(self.program.strata, Switched)}
        self.state, self.row_words = loaded(self.program), {}
        opening, *later = history.transactions
        self.lines = self.transaction(replace(opening, ending="commit"), self.load())
        self.lines += [Line(f"watch\t{name}") for name in self.types] + [Line("counts")]
        for transaction in later:
            self.lines += self.transaction(transaction)
        self.lines += self.show_all() * run.is_quiet

    def values(self, name, *rows):
        for row in rows:
            if (name, row) not in self.row_words:
                self.row_words[name, row] = "".join("\t" + word for word in map(words_of, row, self.types[name]))
        return "".join(self.row_words[name, row] for row in rows)

    def rule_text(self, rule):
        if self.run.salt % 2:
            return text(rule, self.run.salt)
        return text(with_extensions(rule), self.run.salt).replace("strlen(", "@length(")

    def listed(self, mark, name, rows):
        return tuple(mark + name + self.values(name, row) for row in rows)

    def show_all(self):
        rows = self.oracle.rows(self.state)
        return [Line(f"show\t{name}", self.listed("=", name, rows[name])) for name in self.types]

    def load(self):
        relations = self.program.relations()
        declared = [replace(each, facts=() if each.in_file else each.facts, in_file=False) for each in relations]
        statements = TYPE_DECLARATIONS.splitlines() + [line for each in declared for line in declaration(each)]
        rules = [rule for stratum in self.program.strata for rule in rules_in_force(stratum, self.state)]
        statements += scrambled(map(self.rule_text, rules), self.run.salt)
        inserts = (Change("insert", each.name, each.facts, True) for each in relations if each.in_file and each.facts)
        return [Line("add\t0\t" + " ".join(statements))] + [line for each in inserts for line in self.step(each, None)]

    def step(self, step, state):
        match step:
            case Switch(number) if number in state.switched_on:
                return [Line(f"drop\t{number}")]
            case Switch(number):
                return [Line(f"add\t{number}\t{self.rule_text(self.switched[number])}")]
            case Change(verb, name, rows, True):
                return [Line(f"{verb}_rows\t{name}\t{len(self.types[name])}{self.values(name, *rows)}")]
            case Change(verb, name, rows):
                return [Line(f"{verb}\t{name}{self.values(name, row)}") for row in rows]
            case Update(name, old, new):
                return [Line(f"update\t{name}{self.values(name, old, new)}")]
            case Look(name, pattern):
                rows = self.oracle.rows(state)[name]
                found = [row for row in rows if all(wanted in (None, value) for wanted, value in zip(pattern, row))]
                return [Line(f"show\t{name}{self.values(name, pattern)}", self.listed("=", name, found))]
        raise TypeError(step)

    def exists(self, step):
        """The shrinker may have taken its rule or relation away."""
        return step.number in self.switched if type(step) is Switch else step.relation in self.types

    def changes(self, state):
        old, new = self.oracle.rows(self.state), self.oracle.rows(state)
        signed = (("+", new, old), ("-", old, new))
        return sum((self.listed(sign, name, a[name] - b[name]) for name in self.types for sign, a, b in signed), ())

    def may_compute(self, steps):
        if any(type(step) is Switch for step in steps):
            return True
        reached = {step.relation for step in steps if type(step) is not Look}
        for stratum in self.program.strata:
            own = {relation.name for relation in stratum.relations}
            if reached & {*own, *reads(stratum)}:
                if is_always_recomputed(stratum, self.state):
                    return True
                reached |= own
        return False

    def transaction(self, transaction, load=()):
        steps, state, lines = list(filter(self.exists, transaction.steps)), self.state, list(load)
        for step in steps:
            if type(step) is Switch:
                self.oracle.rows(state)  # the engine will compute this state too, so it must have an answer
            lines += self.step(step, state)
            state = state.after(step)
        ending = transaction.ending
        if ending == "fail" and has_tripwire(self.program):
            self.oracle.rows(state)
            lines = [Line("begin"), *lines, Line(f"insert\t{TRIPWIRE}\t0"), Line("commit", ("error undefined-result",))]
        elif ending in ("fail", "rollback"):
            lines, ending = [Line("begin"), *lines, Line("rollback")], "rollback"
        elif ending == "alone" and len(lines) == 1:
            lines = [replace(lines[0], expected=self.changes(state))]
        else:
            lines = [Line("begin"), *lines, Line("commit", () if load else self.changes(state))]
        if self.run.fault:
            unchanged = [] if load or self.run.is_quiet else self.show_all()
            again = [replace(line, may_skip=True) for line in unchanged + lines]
            fault = Line(f"{self.run.fault}\t{transaction.fault_at}")
            lines = [fault, *again[len(unchanged) :], Line(f"if_failed\t{len(again)}"), *again]
        if ending in ("commit", "alone"):
            self.state = state
        if self.run.is_quiet or load:
            return lines + self.show_all() * (not self.run.is_quiet)
        recovers = bool(self.run.fault) or ending == "fail"  # what a failure leaves unfinished is computed afresh
        return [*lines, *self.show_all(), Line("counts", may_compute=recovers or self.may_compute(steps))]
