"""The meaning of a program, computed in the plainest way: literals from left to right, and every rule on every row in
every round. Its one concession to speed is to look rows up in a dictionary."""

import math
import operator
from collections import defaultdict
from itertools import combinations, product

from syntax import (
    LIMITS,
    Aggregate,
    Atom,
    Call,
    Compare,
    Const,
    Logic,
    Not,
    Or,
    Ranges,
    Record,
    Rule,
    Steps,
    Subsumption,
    Var,
    Wildcard,
    parts,
)


class NoAnswer(Exception):
    """The program is too costly for this evaluator, or computes something that has no value."""


def quotient(a, b):
    if b == 0 or (a, b) == (LIMITS["number"][0], -1):
        raise NoAnswer
    if isinstance(a, float):
        return a / b
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def to_integer(value):
    if isinstance(value, float) and abs(value) >= 2**63:
        raise NoAnswer
    return int(value)


FUNCTIONS = {
    "+": operator.add,
    "-": lambda a, b=None: -a if b is None else a - b,
    "*": operator.mul,
    "/": quotient,
    "%": lambda a, b: a - b * quotient(a, b),
    "band": operator.and_,
    "bor": operator.or_,
    "bxor": operator.xor,
    "bnot": operator.invert,
    "bshl": lambda a, b: a << b % 64,
    "bshr": lambda a, b: a >> b % 64,
    "bshru": lambda a, b: a % 2**64 >> b % 64,
    "land": lambda a, b: int(bool(a and b)),
    "lor": lambda a, b: int(bool(a or b)),
    "lnot": lambda a: int(not a),
    "min": min,
    "max": max,
    "cat": operator.add,
    "strlen": lambda symbol: len(symbol.encode()),
    "to_string": str,
    "to_float": float,
    "to_number": to_integer,
    "to_unsigned": to_integer,
}
COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "contains": lambda part, whole: part in whole,
}
LOGIC = {
    ":range": lambda a, b, c: a <= b < c,
    ":plus": lambda a, b, c: a + b == c,
    ":times": lambda a, b, c: a * b == c,
    ":noteq": operator.ne,
}
AGGREGATES = {
    "count": len,
    "sum": lambda values: math.fsum(values) if values and isinstance(values[0], float) else sum(values),
    "mean": lambda values: math.fsum(values) / len(values),
    "min": min,
    "max": max,
}


def fitted(value, type_name):
    """Integers wrap."""
    if type_name in LIMITS:
        low = LIMITS[type_name][0]
        return (value - low) % 2**64 + low
    if type_name == "float":
        if abs(value) > 1e200:
            raise NoAnswer
        return float(value)
    if len(value) > 200:
        raise NoAnswer
    return value


def value_of(term, binding):
    """Raises KeyError for an unbound variable."""
    if type(term) is Var:
        return binding[term.name]
    if type(term) is Const:
        return term.value
    values = [value_of(each, binding) for each in term.terms]
    if type(term) is Call:
        return fitted(FUNCTIONS[term.function](*values), term.type)
    if str(values).count("(") > 20:
        raise NoAnswer
    return (term.constructor, *values)


def is_known(term, binding):
    if type(term) is Var:
        return term.name in binding
    return type(term) is not Wildcard and all(is_known(each, binding) for each in getattr(term, "terms", ()))


def unify(terms, values, binding):
    """Adds to `binding` what makes the terms equal the values, and says whether that was possible."""
    for term, value in zip(terms, values):
        if type(term) is Var:
            if binding.setdefault(term.name, value) != value:
                return False
        elif type(term) is Record:
            if term.constructor != value[0] or not unify(term.terms, value[1:], binding):
                return False
        elif type(term) is not Wildcard and value_of(term, binding) != value:
            return False
    return True


def extensions(terms, rows, binding):
    return [extended for row in rows if unify(terms, row, extended := dict(binding))]


def equivalence_closure(pairs):
    classes = {}
    for a, b in pairs:
        first, second = classes.setdefault(a, {a}), classes.setdefault(b, {b})
        if first is not second:
            first |= second
            classes.update(dict.fromkeys(second, first))
    return ((a, b) for a, members in classes.items() for b in members)


def chosen(relation, rows, candidates):
    """Adds to `rows`, least first, the candidates that agree with no row on any choice domain."""

    def keys(row):
        return {(domain, *(row[i] for i in domain)) for domain in relation.choice_domains}

    rows, taken = set(rows), {key for row in rows for key in keys(row)}
    for row in sorted(candidates):
        if taken.isdisjoint(keys(row)):
            rows.add(row)
            taken |= keys(row)
    return rows


def counts_rows(aggregate):
    """As in Soufflé, wildcards tell rows apart only in a simple aggregate over one atom that repeats no variable."""
    atoms = [literal for literal in aggregate.body if type(literal) is Atom]
    variables = list(parts(tuple(atoms), Var))
    return (
        len(atoms) == 1 and len(set(variables)) == len(variables) and not any(parts(aggregate.body, (Aggregate, Steps)))
    )


class Table:
    def __init__(self, rows=()):
        self.rows = frozenset(rows)
        self.lookups = {}

    def by(self, columns):
        if columns not in self.lookups:
            self.lookups[columns] = defaultdict(list)
            for row in self.rows:
                self.lookups[columns][tuple([row[i] for i in columns])].append(row)
        return self.lookups[columns]


class Evaluator:
    """Adds strata to a copy of `tables`, and gives up after `budget` steps."""

    def __init__(self, tables, budget):
        self.tables = dict(tables)
        self.budget = budget

    def spend(self, steps):
        self.budget -= steps
        if self.budget < 0:
            raise NoAnswer

    def span(self, start, stop, step=1):
        self.spend(max(0, (stop - start) // step))
        return range(start, stop, step)

    def solve(self, body, bindings):
        for literal in body:
            self.spend(len(bindings))
            if bindings:
                bindings = self.apply(literal, bindings)
        return bindings

    def apply(self, literal, bindings):
        match literal:
            case Atom():
                return self.join(literal, bindings)
            case Compare(left, "=", right):
                return [new for old in bindings for new in extensions([left], [[value_of(right, old)]], old)]
            case Compare(left, name, right):
                return [each for each in bindings if COMPARISONS[name](value_of(left, each), value_of(right, each))]
            case Not(body):
                return [each for each in bindings if self.refutes(body, each)]
            case Or(branches):
                return [new for branch in branches for new in self.solve(branch.body, bindings)]
            case Logic(_, terms):
                return [new for old in bindings for new in extensions(terms, self.logic_rows(literal, old), old)]
            case Steps(result, terms):
                return [new for old in bindings for new in extensions([result], zip(self.steps(terms, old)), old)]
            case Ranges(low, x, y, high):
                spans = ((old, self.span(value_of(low, old), value_of(high, old))) for old in bindings)
                return [new for old, span in spans for new in extensions((x, y), combinations(span, 2), old)]
            case Aggregate(result, witnesses=witnesses):
                terms = (result, *witnesses)
                return [new for old in bindings for new in extensions(terms, self.aggregate_rows(literal, old), old)]
        raise TypeError(literal)

    def join(self, atom, bindings):
        columns = tuple(i for i, term in enumerate(atom.terms) if is_known(term, bindings[0]))
        lookup, result = self.tables[atom.relation].by(columns), []
        for binding in bindings:
            rows = lookup.get(tuple([value_of(atom.terms[i], binding) for i in columns]), ())
            self.spend(len(rows))
            result += extensions(atom.terms, rows, binding)
        return result

    def refutes(self, body, binding):
        solutions = self.solve(body, [binding])
        if solutions and len(solutions[0]) > len(binding):
            raise KeyError("a variable is bound only under a negation")
        return not solutions

    def steps(self, terms, binding):
        start, stop, *step = (value_of(term, binding) for term in terms)
        return self.span(start, stop, *(step or [1 if start <= stop else -1]))

    def logic_rows(self, logic, binding):
        """The relation's rows among a finite set of candidates that holds all which fit the binding."""
        low, high = LIMITS.get(logic.type, (None, None))
        known = [value_of(term, binding) if is_known(term, binding) else None for term in logic.terms]
        match logic.name, *known:
            case _ if None not in known:
                return [known] if LOGIC[logic.name](*known) else []
            case ":range", int(a), None, int(c):
                rows = product([a], self.span(a, c), [c])
            case ":range", None, int(b), int(c) if low == 0:
                rows = product(self.span(0, b + 1), [b], [c])
            case ":range", None, None, int(c) if low == 0:
                rows = ((a, b, c) for b in self.span(0, c) for a in self.span(0, b + 1))
            case ":plus", None, None, int(c) if low == 0:
                rows = ((a, c - a, c) for a in self.span(0, c + 1))
            case ":plus", int(a), int(b), None:
                rows = [(a, b, a + b)]
            case (":plus", int(a), None, int(c)) | (":plus", None, int(a), int(c)):
                rows = [(a, c - a, c), (c - a, a, c)]
            case ":times", int(a), int(b), None:
                rows = [(a, b, a * b)]
            case (":times", int(a), None, int(c)) | (":times", None, int(a), int(c)) if a or c:
                rows = [(a, c // a, c), (c // a, a, c)] if a else []
            case ":times", None, None, int(c) if c:
                rows = ((a, c // a, c) for a in self.span(-abs(c), abs(c) + 1) if a)
            case _:
                raise NoAnswer
        return {row for row in rows if LOGIC[logic.name](*row) and low <= min(row) and max(row) <= high}

    def aggregate_rows(self, aggregate, binding):
        """The result, with each choice of witnesses."""
        solutions = self.solve(aggregate.body, [{var.name: binding[var.name] for var in aggregate.outer}])
        if not counts_rows(aggregate):
            solutions = list({frozenset(each.items()): each for each in solutions}.values())
        if not solutions and aggregate.function not in ("count", "sum"):
            return []
        values = [aggregate.value and value_of(aggregate.value, each) for each in solutions]
        result = fitted(AGGREGATES[aggregate.function](values), aggregate.result.type)
        if not aggregate.witnesses:
            return [(result,)]
        best = [each for each, value in zip(solutions, values) if value == result]
        return {(result, *(each[var.name] for var in aggregate.witnesses)) for each in best}

    def heads(self, atom, bindings):
        return {tuple([value_of(term, each) for term in atom.terms]) for each in bindings}

    def round(self, stratum):
        """Derives every row afresh, so that what followed from a minimum goes when a lower one is found."""
        derived = {relation.name: set(relation.facts) for relation in stratum.relations}
        for rule in stratum.rules:
            if type(rule) is Rule:
                bindings = self.solve(rule.body, [{}])
                for head in rule.heads:
                    derived[head.relation] |= self.heads(head, bindings)
        for relation in stratum.relations:
            rows = derived[relation.name]
            if relation.choice_domains:
                rows = chosen(relation, self.tables[relation.name].rows, rows)
            self.tables[relation.name] = Table(equivalence_closure(rows) if "eqrel" in relation.qualifiers else rows)
            self.spend(len(self.tables[relation.name].rows) // 4 + 1)
        for rule in stratum.rules:
            if type(rule) is Subsumption:
                pairs = self.solve((rule.worse, rule.better, *rule.body), [{}])
                unequal = [each for each in pairs if self.heads(rule.worse, [each]) != self.heads(rule.better, [each])]
                name = rule.worse.relation
                self.tables[name] = Table(self.tables[name].rows - self.heads(rule.worse, unequal))

    def add(self, stratum):
        """Returns the rows of the stratum's relations."""
        self.tables |= {relation.name: Table() for relation in stratum.relations}
        before = None
        while before != (now := [self.tables[relation.name].rows for relation in stratum.relations]):
            before = now
            self.round(stratum)
        return now


def evaluate(program, budget):
    """The rows of every relation, by name."""
    evaluator = Evaluator({}, budget)
    for stratum in program.strata:
        evaluator.add(stratum)
    return {name: table.rows for name, table in evaluator.tables.items()}
