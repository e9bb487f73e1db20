"""Random rule bodies, well typed and with every variable bound before it is needed."""

from syntax import (
    COMPOUND,
    CONSTRUCTORS,
    LIMITS,
    NUMERIC,
    Aggregate,
    Atom,
    Branch,
    Call,
    Compare,
    Const,
    Logic,
    Not,
    Or,
    Ranges,
    Record,
    Steps,
    Var,
    Wildcard,
    constant,
)


def signatures(type_name):
    """The functions that give this type, each with its argument types."""
    one, two = (type_name,), (type_name, type_name)
    arithmetic = [(name, two) for name in ("+", "+", "+", "-", "-", "*", "/", "/", "min", "max")]
    bits = [(name, two) for name in ("%", "%", "band", "bor", "bxor", "bshl", "bshr", "bshru", "land", "lor")]
    integer = [*arithmetic, *bits, ("bnot", one), ("lnot", one)]
    return {
        "number": [
            *integer,
            ("-", one),
            ("strlen", ("symbol",)),
            ("to_number", ("float",)),
            ("to_number", ("unsigned",)),
        ],
        "unsigned": [*integer, ("to_unsigned", ("number",))],
        "float": [*arithmetic, ("-", one), ("to_float", ("number",)), ("to_float", ("unsigned",))],
        "symbol": [("cat", two), ("min", two), ("max", two), ("to_string", ("number",))],
    }[type_name]


def small(value, type_name):
    return Const(float(value) if type_name == "float" else value, type_name)


class Body:
    """Grows literal by literal. `maker` is the ProgramMaker, whose finished relations it may read."""

    def __init__(self, maker, bound=(), literals=(), depth=0):
        self.maker, self.rng = maker, maker.rng
        self.bound, self.literals, self.depth = list(bound), list(literals), depth
        self.wildcards = True
        self.in_aggregate = False  # where the language has no disjunction, and so no negated conjunction

    def chance(self, probability):
        return self.rng.random() < probability

    def nested(self):
        return Body(self.maker, self.bound, depth=self.depth + 1)

    def of_type(self, type_name):
        return [var for var in self.bound if var.type == type_name]

    def some_type(self, allowed):
        """Prefers the types of bound variables."""
        return self.rng.choice([var.type for var in self.bound if var.type in allowed] or allowed)

    def fresh(self, type_name):
        self.bound.append(Var(self.maker.name("v"), type_name))
        return self.bound[-1]

    # Terms.

    def plain(self, type_name):
        if self.of_type(type_name) and self.chance(0.92):
            return self.rng.choice(self.of_type(type_name))
        return constant(self.maker.data.value(type_name), type_name)

    def record(self, type_name, field):
        constructor = self.rng.choice([name for name, (result, *_) in CONSTRUCTORS.items() if result == type_name])
        return Record(constructor, tuple(map(field, CONSTRUCTORS[constructor][1])))

    def expression(self, type_name):
        """Adds a guard for most divisions. The rest rely on the other literals, or the program is not kept."""
        if type_name in COMPOUND:
            return self.record(type_name, self.term)
        function, types = self.rng.choice(signatures(type_name))
        terms = [self.term(each) for each in types]
        if len(terms) == 2 and type_name in NUMERIC and self.chance(0.5):
            terms[1] = small(self.rng.choice([1, 1, 2, 3, 7]), type_name)
        elif function in ("/", "%") and self.chance(0.6):
            self.literals.append(Compare(terms[1], self.rng.choice(["!=", "!=", ">"]), small(0, type_name)))
        return Call(function, tuple(terms), type_name)

    def term(self, type_name):
        return self.expression(type_name) if self.chance(0.12) else self.plain(type_name)

    def near(self, term):
        """A value within 9 of `term`, even where a sum would wrap."""
        sign, extreme = self.rng.choice([("+", "max"), ("+", "max"), ("-", "min")])
        moved = Call(sign, (term, small(self.rng.randint(0, 9), term.type)), term.type)
        return Call(extreme, (term, moved), term.type)

    def modest(self, type_name):
        return Call("band", (self.plain(type_name), small(15, type_name)), type_name)

    def pattern(self, type_name):
        """A term that matches many values, and may bind variables."""
        roll = self.rng.random()
        if roll < 0.12 and self.wildcards:
            return Wildcard()
        if roll < 0.32:
            known = self.plain(type_name)
            if isinstance(known, Var):
                return (
                    Call("+", (known, small(1, type_name)), type_name) if roll < 0.15 and type_name in LIMITS else known
                )
        if roll > 0.95:
            return constant(self.maker.data.value(type_name), type_name)
        if type_name in COMPOUND and self.chance(0.5):
            return self.record(type_name, self.pattern)
        return self.fresh(type_name)

    # Conditions, which bind nothing and are returned rather than added.

    def some_relation(self):
        """Prefers recent relations, and those that a bound variable fits."""
        relations = self.maker.relations()
        fitting = [each for each in relations if any(var.type in each.types for var in self.bound)]
        relations = fitting if fitting and self.chance(0.9) else relations
        return self.rng.choice(relations[-3:] if self.chance(0.3) else relations)

    def lookup(self):
        relation = self.some_relation()
        blank = 0.25 * self.wildcards
        terms = [
            Wildcard() if self.chance(blank if self.of_type(t) else 3 * blank) else self.term(t) for t in relation.types
        ]
        return Atom(relation.name, tuple(terms))

    def comparison(self):
        left = self.rng.choice(self.bound) if self.bound else small(1, "number")
        others = [var for var in self.of_type(left.type) if var != left]
        right = self.rng.choice(others) if others and self.chance(0.6) else self.term(left.type)
        if left.type in COMPOUND:
            return Compare(left, self.rng.choice(["=", "!=", "!="]), right)
        if self.chance(0.08):
            return Logic(":noteq", (left, right), left.type)
        if self.chance(0.15):
            left = self.expression(left.type)
        operators = ["=", "!=", "!=", "<", "<", "<=", ">", ">="] + ["contains"] * (left.type == "symbol")
        return Compare(left, self.rng.choice(operators), right)

    def logic_test(self):
        type_name = self.some_type(list(LIMITS))
        name = self.rng.choice([":range", ":range", ":plus", ":times"])
        return Logic(name, tuple(self.plain(type_name) for _ in range(3)), type_name)

    def negation(self):
        if self.chance(0.85):
            return Not((self.lookup(),))
        return Not(tuple(self.condition() for _ in range(1 if self.in_aggregate else self.rng.randint(1, 2))))

    def condition(self):
        return self.rng.choices([self.comparison, self.negation, self.lookup, self.logic_test], [8, 6, 2, 1])[0]()

    # Literals that bind.

    def atom(self, relation=None):
        relation = relation or self.some_relation()
        joinable = [i for i, type_name in enumerate(relation.types) if self.of_type(type_name)]
        joined = {i: self.term(relation.types[i]) for i in self.rng.sample(joinable, min(len(joinable), 1))}
        return Atom(relation.name, tuple(joined.get(i) or self.pattern(t) for i, t in enumerate(relation.types)))

    def assignment(self):
        type_name = self.some_type(self.maker.types)
        if type_name in COMPOUND and self.of_type(type_name) and self.chance(0.5):
            whole = self.rng.choice(self.of_type(type_name))
            return Compare(self.record(type_name, self.pattern), "=", whole)
        value = self.expression(type_name) if self.chance(0.8) else self.plain(type_name)
        return Compare(self.fresh(type_name), "=", value)

    def logic(self):
        """Has few solutions for any values, as the engine may run it before a literal that filters them."""
        type_name = self.some_type(list(LIMITS))
        name = self.rng.choice([":range", ":plus", ":times"])
        directions = [(1,)] if name == ":range" else [(0,), (1,), (2,)]
        if type_name == "unsigned" or name == ":times":
            directions += [(0,), (0, 1)]
        unknown = self.rng.choice(directions)
        terms = [self.plain(type_name) for _ in range(3)]
        if name == ":range" and unknown == (1,):
            limit = self.near(terms[0])
            terms[2] = limit if self.chance(0.6) else Call("min", (limit, terms[2]), type_name)
        elif name == ":range" or len(unknown) == 2:
            terms[1:] = self.modest(type_name), self.modest(type_name)
        elif self.chance(0.6):
            terms[2] = self.near(terms[0])
        if name == ":times" and unknown != (2,):  # zero times anything is zero
            guarded = terms[2] if len(unknown) == 2 else terms[1 - unknown[0]]
            self.literals.append(Compare(guarded, "!=", small(0, type_name)))
        return Logic(name, tuple(self.fresh(type_name) if i in unknown else terms[i] for i in range(3)), type_name)

    def triangle(self):
        """Two ranges, each of which needs a variable of the other."""
        low = self.plain(self.some_type(list(LIMITS)))
        high, x, y = self.near(low), self.fresh(low.type), self.fresh(low.type)
        return Ranges(low, x, y, high)

    def steps(self):
        type_name = self.some_type(list(LIMITS))
        start = self.plain(type_name)
        terms = [start, self.near(start)] if self.chance(0.7) else [self.modest(type_name), self.modest(type_name)]
        if self.chance(0.4):
            terms.append(small(self.rng.choice([1, 2, 3] + [-1, -2] * (type_name == "number")), type_name))
        return Steps(self.result(type_name), tuple(terms))

    def result(self, type_name):
        """Usually a new variable, but a bound one turns the literal into a test."""
        if self.of_type(type_name) and self.chance(0.15):
            return self.rng.choice(self.of_type(type_name))
        return self.fresh(type_name)

    def disjunction(self):
        shared = Var(self.maker.name("v"), self.some_type(self.maker.types)) if self.chance(0.5) else None
        branches = []
        for _ in range(self.rng.randint(2, 3)):
            branch = self.nested().grow(self.rng.randint(1, 2))
            if shared:
                branch.literals.append(Compare(shared, "=", branch.term(shared.type)))
            branches.append(Branch(tuple(branch.literals)))
        self.bound += [shared] if shared else []
        return Or(tuple(branches))

    def aggregate(self, is_last=False):
        """Only the last literal has witnesses: one that a later literal bound would group the aggregate instead."""
        rng = self.rng
        function = rng.choice(["count", "count", "sum", "sum", "min", "max", "mean"])
        outer = tuple(rng.sample(self.bound, min(len(self.bound), rng.choice([0, 1, 1, 1, 2, 3]))))
        inner = Body(self.maker, outer if self.chance(0.7) else (), depth=self.depth + 1)
        inner.in_aggregate = True
        extra = rng.choice([0, 0, 1, 1, 2, 3])
        inner.wildcards = not extra or function in ("min", "max") or self.chance(0.3)
        inner.literals.append(inner.atom())
        if outer and outer[0] not in inner.bound:  # correlated only by what follows, often a comparison
            peers = inner.of_type(outer[0].type)
            if peers and outer[0].type not in COMPOUND:
                inner.literals.append(Compare(rng.choice(peers), rng.choice(["<", "<=", ">", ">=", "!="]), outer[0]))
            inner.bound += outer
        inner.grow(extra)
        local = [var for var in inner.bound if var not in outer]
        inner.bound = local  # in Soufflé a variable of the value is local, even if an outer one has its name
        type_name, value, witnesses = inner.some_type(NUMERIC), None, ()
        if function == "count":
            type_name = "number"
        else:
            value = inner.term(type_name)
        if function == "mean" and type_name != "float":
            type_name, value = "float", Call("to_float", (value,), "float")
        result = self.result(type_name) if not outer else self.fresh(type_name)
        if function in ("min", "max") and local and is_last and self.chance(0.5):
            witnesses = (rng.choice(local),)
            self.bound += witnesses
        return Aggregate(result, function, value, tuple(inner.literals), outer, witnesses)

    def grow(self, count):
        deep = self.depth >= 2
        weights = {
            self.atom: 10,
            self.condition: 7,
            self.assignment: 2,
            self.logic: 1.5,
            self.steps: 0.7,
            self.triangle: 0.2,
            self.disjunction: 0 if deep or self.in_aggregate else 1,
            self.aggregate: 0 if deep else 2,
        }
        for make in self.rng.choices(list(weights), weights.values(), k=count):
            self.literals.append(make())
        return self

    def head(self, relation):
        """Prefers variables that the head does not hold yet."""
        terms = []
        for type_name in relation.types:
            unused = [var for var in self.of_type(type_name) if var not in terms]
            terms.append(self.rng.choice(unused) if unused and self.chance(0.85) else self.term(type_name))
        return Atom(relation.name, tuple(terms))
