"""Programs as immutable trees, and their text.

A body lists its literals in an order that can be evaluated from left to right. Its text lists them in an order chosen
by a salt, since that order must not matter to the engine.
"""

from dataclasses import dataclass, is_dataclass
from hashlib import blake2s

LIMITS = {"number": (-(2**63), 2**63 - 1), "unsigned": (0, 2**64 - 1)}
NUMERIC = (*LIMITS, "float")

# A record or ADT value is the tuple (constructor, fields...). Each constructor has a type, field types and a format.
CONSTRUCTORS = {
    "pair": ("Pair", ("number", "symbol"), "[{}]"),
    "cons": ("List", ("number", "List"), "[{}]"),
    "nil": ("List", (), "nil"),
    "dot": ("Shape", (), "$Dot"),
    "line": ("Shape", ("unsigned",), "$Line({})"),
    "text": ("Shape", ("symbol",), "$Text({})"),
    "box": ("Shape", ("number", "Pair"), "$Box({})"),
}
COMPOUND = ("Pair", "List", "Shape")
TYPE_DECLARATIONS = """\
.type Pair = [n:number, s:symbol]
.type List = [head:number, tail:List]
.type Shape = Dot {} | Line {length:unsigned} | Text {s:symbol} | Box {n:number, p:Pair}
"""
INFIX = ("+", "-", "*", "/", "%", "band", "bor", "bxor", "bshl", "bshr", "bshru", "land", "lor")

node = dataclass(frozen=True)


@node
class Var:
    name: str
    type: str


@node
class Const:
    value: object
    type: str


@node
class Wildcard:
    pass


@node
class Call:
    function: str
    terms: tuple
    type: str


@node
class Record:
    constructor: str
    terms: tuple


@node
class Atom:
    relation: str
    terms: tuple


@node
class Compare:
    left: object
    operator: str
    right: object


@node
class Logic:
    name: str
    terms: tuple
    type: str


@node
class Steps:
    """result = range(terms)"""

    result: Var
    terms: tuple


@node
class Ranges:
    """:range(low, x, y), :range(x, y, high)"""

    low: object
    x: Var
    y: Var
    high: object


@node
class Not:
    body: tuple


@node
class Branch:
    body: tuple


@node
class Or:
    branches: tuple


@node
class Aggregate:
    result: Var
    function: str
    value: object  # None for count
    body: tuple
    outer: tuple  # the variables bound before it
    witnesses: tuple = ()  # inner variables that are used after it


@node
class Rule:
    heads: tuple
    body: tuple


@node
class Subsumption:
    worse: Atom
    better: Atom
    body: tuple


@node
class Relation:
    name: str
    types: tuple
    qualifiers: tuple = ()
    choice_domains: tuple = ()  # of tuples of columns
    facts: tuple = ()
    in_file: bool = False


@node
class Stratum:
    """Rules that define `relations` and negate, count or sum only those of earlier strata."""

    relations: tuple
    rules: tuple = ()


@node
class Program:
    strata: tuple

    def relations(self):
        return [relation for stratum in self.strata for relation in stratum.relations]


def parts(tree, kind):
    """The nodes of one class, at any depth."""
    if isinstance(tree, kind):
        yield tree
    for child in tree if isinstance(tree, tuple) else vars(tree).values() if is_dataclass(tree) else ():
        yield from parts(child, kind)


def constant(value, type_name):
    if type_name not in COMPOUND:
        return Const(value, type_name)
    return Record(value[0], tuple(map(constant, value[1:], CONSTRUCTORS[value[0]][1])))


def cell_text(value):
    """A value as a fact file holds it."""
    if isinstance(value, tuple):
        return CONSTRUCTORS[value[0]][2].format(", ".join(map(cell_text, value[1:])))
    return str(value + 0.0 if isinstance(value, float) else value)  # the sum turns -0.0 into 0.0


def row_text(row):
    return "\t".join(map(cell_text, row)) if row else "()"


def scrambled(texts, salt):
    """Unlike a shuffle, this keeps the order of the others when the shrinker takes one away."""
    return sorted(texts, key=lambda item: blake2s(f"{salt}{item}".encode()).digest())


def text(tree, salt=0):
    def listed(trees):
        return ", ".join(text(each, salt) for each in trees)

    def conjunction(body):
        return ", ".join(scrambled([text(literal, salt) for literal in body], salt))

    match tree:
        case Var(name):
            return name
        case Wildcard():
            return "_"
        case Const(value, type_name):
            formats = {"number": "{}", "unsigned": "{}u", "float": "{:.30f}", "symbol": '"{}"'}
            written = formats[type_name].format(value)
            return written.rstrip("0") + "0" if type_name == "float" else written
        case Call(function, (left, right)) if function in INFIX:
            return f"({text(left)} {function} {text(right)})"
        case Call("-" | "bnot" | "lnot" as function, (operand,)):
            return f"({function}({text(operand)}))"
        case Call(name, terms) | Atom(name, terms) | Logic(name, terms):
            return f"{name}({listed(terms)})"
        case Record("dot"):
            return "$Dot()"
        case Record(constructor, terms):
            return CONSTRUCTORS[constructor][2].format(listed(terms))
        case Compare(left, "contains", right):
            return f"contains({listed((left, right))})"
        case Compare(left, operator, right):
            return f"{text(left)} {operator} {text(right)}"
        case Steps(result, terms):
            return f"{text(result)} = range({listed(terms)})"
        case Ranges(low, x, y, high):
            return conjunction([Logic(":range", terms, x.type) for terms in ((low, x, y), (x, y, high))])
        case Not((Atom() as atom,)):
            return f"!{text(atom)}"
        case Not(body):
            return f"!({conjunction(body)})"
        case Or(branches):
            return f"({' ; '.join(conjunction(branch.body) for branch in branches)})"
        case Aggregate(result, function, value, body):
            return f"{text(result)} = {function} {text(value) + ' ' if value else ''}: {{ {conjunction(body)} }}"
        case Rule(heads, body):
            return f"{listed(heads)} :- {conjunction(body)}."
        case Subsumption(worse, better, body):
            return f"{text(worse)} <= {text(better)} :- {conjunction(body)}."
    raise TypeError(tree)


def declaration(relation):
    """The relation's .decl line, and its facts or its .input line."""
    columns = ", ".join(f"c{i}:{type_name}" for i, type_name in enumerate(relation.types))
    words = [f".decl {relation.name}({columns})", *relation.qualifiers]
    if relation.choice_domains:
        domains = ("(" + ", ".join(f"c{i}" for i in domain) + ")" for domain in relation.choice_domains)
        words.append("choice-domain " + ", ".join(domains))
    if relation.in_file:
        return [" ".join(words), f".input {relation.name}"]
    facts = (Atom(relation.name, tuple(map(constant, row, relation.types))) for row in relation.facts)
    return [" ".join(words), *(text(fact) + "." for fact in facts)]


def files(program, salt):
    """The program and its fact files, by path, without any output directives."""
    lines = [line for relation in program.relations() for line in declaration(relation)]
    lines += scrambled([text(rule, salt) for stratum in program.strata for rule in stratum.rules], salt)
    result = {"program.dl": TYPE_DECLARATIONS + "".join(line + "\n" for line in lines)}
    for relation in program.relations():
        if relation.in_file:
            result[f"facts/{relation.name}.facts"] = "".join(row_text(row) + "\n" for row in relation.facts)
    return result
