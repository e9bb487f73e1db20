"""Random programs, made one stratum at a time. Each rule is evaluated as it is made, so that few derive nothing and
none is too costly for the naive evaluator."""

from itertools import count
from random import Random

from bodies import Body, small
from data import Data
from naive import Evaluator, NoAnswer
from syntax import (
    COMPOUND,
    NUMERIC,
    Aggregate,
    Atom,
    Call,
    Compare,
    Logic,
    Not,
    Program,
    Relation,
    Rule,
    Stratum,
    Subsumption,
    Var,
    Wildcard,
    parts,
)

# Values per type, rows per input, the evaluator's steps per stratum, and how often the size is chosen.
SIZES = {
    "tiny": ((3, 8), 20, 3_000, 55),
    "medium": ((10, 70), 300, 20_000, 37),
    "large": ((130, 1500), 5_000, 250_000, 8),
    "huge": ((1500, 40_000), 150_000, 4_000_000, 0),
}
PLAIN = (*NUMERIC, "symbol")


class Scrambled:
    """A relation whose columns are declared in a random order. Call it with terms in the given order for an atom."""

    def __init__(self, maker, types, rows=(), **options):
        self.order = maker.rng.sample(range(len(types)), len(types))
        self.relation = maker.declare(self.arranged(types), map(self.arranged, rows), **options)

    def arranged(self, items):
        return tuple(items[i] for i in self.order)

    def __call__(self, *terms):
        return Atom(self.relation.name, self.arranged(terms))


def variables(names, type_name):
    return [Var(name, type_name) for name in names]


def plus(left, right):
    return Call("+", (left, right), left.type)


def has_local_variables(rule):
    return any(not set(parts(rule.body, Var)) <= set(head.terms) for head in rule.heads)


class ProgramMaker:
    def __init__(self, seed, size):
        self.rng = rng = Random(seed)
        self.size = size or rng.choices(list(SIZES), [weight for *_, weight in SIZES.values()])[0]
        pool_sizes, row_limit, self.budget, _ = SIZES[self.size]
        self.data = Data(rng, rng.randint(*pool_sizes), row_limit)
        self.types = rng.choices(PLAIN, [6, 2, 1, 2]) * 4 + rng.sample(PLAIN + COMPOUND, rng.choice([0, 1, 2, 3]))
        self.strata, self.tables, self.serial = [], {}, count()
        self.never_negated = set()  # the language forbids it of inline relations whose rules have local variables

    def chance(self, probability):
        return self.rng.random() < probability

    def name(self, stem):
        return f"{stem}{next(self.serial)}"

    def relations(self):
        return Program(tuple(self.strata)).relations()

    def declare(self, types, facts=(), **options):
        facts = tuple(facts)
        if not facts and "qualifiers" not in options and self.chance(0.15):
            options["qualifiers"] = ("magic",)
        in_file = bool(types and facts) and (len(facts) > 50 or self.chance(0.7))
        return Relation(self.name("r"), tuple(types), facts=facts, in_file=in_file, **options)

    def some_types(self):
        return self.rng.choices(self.types, k=self.rng.choices([0, 1, 2, 3, 4, 6, 11], [1, 6, 14, 6, 2, 1, 1])[0])

    def evaluated(self, relations, rules):
        """The stratum, its rows and all the tables after it."""
        negated = {atom.relation for atom in parts(tuple(parts(tuple(rules), Not)), Atom)}
        if negated & self.never_negated:
            raise NoAnswer
        stratum, evaluator = Stratum(tuple(relations), tuple(rules)), Evaluator(self.tables, self.budget)
        return stratum, evaluator.add(stratum), evaluator.tables

    def add(self, relations, rules=()):
        stratum, _, self.tables = self.evaluated(relations, rules)
        self.strata.append(stratum)
        inlined = {relation.name for relation in relations if "inline" in relation.qualifiers}
        if inlined and any(map(has_local_variables, rules)):
            self.never_negated |= inlined

    def given(self, types, rows):
        result = Scrambled(self, types, rows)
        self.add([result.relation])
        return result

    def table(self, *columns):
        """An input. A column is a type and the values that it may hold."""
        return self.given([type_name for type_name, _ in columns], self.data.rows([values for _, values in columns]))

    def column(self, allowed=PLAIN + COMPOUND):
        type_name = self.rng.choice([each for each in self.types if each in allowed] or allowed)
        return type_name, self.data.some(type_name)

    def column_of(self, var):
        return var.type, self.data.some(var.type)

    def graph(self, nodes):
        """A relation over pairs of the column `nodes`: a new input, or one that is there already."""
        pair = (nodes[0], nodes[0])
        known = [relation.name for relation in self.relations() if relation.types == pair]
        if not known or self.chance(0.6):
            return self.given(pair, self.data.graph(nodes[1]))
        name = self.rng.choice(known)
        return lambda *terms: Atom(name, terms)

    def rule(self, head, *literals, noise=0.2):
        """The rule, at times with more literals."""
        bound = dict.fromkeys(
            t for atom in literals if isinstance(atom, Atom) for t in atom.terms if isinstance(t, Var)
        )
        body = Body(self, bound, literals).grow(self.rng.randint(1, 2) if self.chance(noise) else 0)
        return Rule((head,), tuple(body.literals))

    def random_body(self, recursive_atoms=()):
        body = Body(self)
        for relation in recursive_atoms or [None]:
            body.literals.append(body.atom(relation))
        return body.grow(self.rng.choice([0, 1, 1, 2, 2, 3, 4, 6]))

    def random_rules(self, relations, base_count, recursive_count):
        """Keeps mostly those rules that change the answer."""
        rules, rows = [], self.evaluated(relations, [])[1]
        for i in range(base_count + recursive_count):
            for _ in range(5):
                reads = self.rng.choices(relations, k=self.rng.choice([1, 1, 1, 2, 3])) if i >= base_count else ()
                body = self.random_body(reads)
                heads = tuple(map(body.head, self.rng.choices(relations, k=1 + self.chance(0.1))))
                rule = Rule(heads, tuple(body.literals))
                try:
                    grown = self.evaluated(relations, [*rules, rule])[1]
                except NoAnswer:
                    continue
                if grown != rows or self.chance(0.08):
                    rules, rows = [*rules, rule], grown
                    break
        return rules

    # Each of the following adds one kind of stratum, and inputs for it.

    def query(self):
        """Shows the variables that were bound last, so that the result depends on them."""
        body = self.random_body()
        if self.chance(0.35):
            body.literals.append(body.aggregate(is_last=True))
        shown = body.bound[-1:] + self.rng.sample(body.bound[:-1], min(len(body.bound[:-1]), self.rng.randint(0, 4)))
        result = Scrambled(self, [var.type for var in shown])
        rules = [Rule((result(*shown),), tuple(body.literals))]
        if not self.evaluated([result.relation], rules)[1][0] and self.chance(0.9):
            raise NoAnswer
        self.add([result.relation], rules)

    def union(self):
        relation = self.declare(self.some_types(), qualifiers=self.rng.choice([(), ("magic",), ("inline",)]))
        self.add([relation], self.random_rules([relation], self.rng.randint(1, 3), 0))

    def inline_test(self):
        """An inline relation without local variables, and a rule that uses it, most often negated."""
        body = self.random_body()
        if not 0 < len(body.bound) <= 4:
            raise NoAnswer
        test = Scrambled(self, [var.type for var in body.bound], qualifiers=("inline",))
        rules = [Rule((test(*body.bound),), tuple(body.literals))]
        if self.chance(0.5):
            other = Body(self, body.bound, [self.table(*map(self.column_of, body.bound))(*body.bound)])
            other.literals.append(other.condition())
            rules.append(Rule((test(*body.bound),), tuple(other.literals)))
        self.add([test.relation], rules)
        caller = Body(self, body.bound, [self.table(*map(self.column_of, body.bound))(*body.bound)])
        use = test(*(Wildcard() if self.chance(0.15) else caller.term(var.type) for var in body.bound))
        result = Scrambled(self, [var.type for var in body.bound])
        literals = [*caller.literals, Not((use,)) if self.chance(0.7) else use]
        self.add([result.relation], [self.rule(result(*body.bound), *literals)])

    def alternatives(self):
        """A rule with so many disjunctions that they cannot all be split."""
        body = self.random_body()
        for _ in range(self.rng.randint(3, 5)):
            body.literals.append(body.disjunction())
        relation = self.declare(self.some_types())
        self.add([relation], [Rule((body.head(relation),), tuple(body.literals))])

    def recursion(self):
        relations = []
        for _ in range(self.rng.choice([1, 1, 2, 3])):
            types = self.some_types()
            facts = self.data.rows([self.data.some(each) for each in types])[:5] if self.chance(0.2) else ()
            relations.append(self.declare(types, facts))
        self.add(relations, self.random_rules(relations, len(relations), self.rng.randint(1, 2) * len(relations)))

    def flow(self):
        """Linear recursion over a graph, which passes `x` through, at times under masks or among several relations."""
        rng, nodes = self.rng, self.column()
        passed = (
            nodes if self.chance(0.5) else (nodes[0], self.data.pools[nodes[0]]) if self.chance(0.5) else self.column()
        )
        (y, z), x = variables("yz", nodes[0]), Var("x", passed[0])
        tag = self.column()
        tags = variables("t", tag[0]) if self.chance(0.25) else []
        columns = [passed, nodes] + [tag] * len(tags)
        states = [Scrambled(self, [name for name, _ in columns]) for _ in range(rng.choice([1, 1, 1, 2, 3]))]
        edge = self.graph(nodes)
        start = edge if passed is nodes and not tags and self.chance(0.7) else self.table(*columns)
        rules = [self.rule(states[0](x, y, *tags), start(x, y, *tags))]
        masks = [
            lambda: self.table(passed)(x),
            lambda: Not((self.table(passed)(x),)),
            lambda: self.table(passed, nodes)(x, rng.choice([y, z])),
            lambda: Not((self.table(passed, nodes)(x, rng.choice([y, z])),)),
            lambda: Not((self.table(nodes)(z),)),
            lambda: Compare(
                x, rng.choice(["!=", "<", ">="] if x.type in PLAIN else ["!="]), z if x.type == z.type else x
            ),
        ]
        for i in range(len(states) + rng.choice([0, 0, 1])):
            source, target = states[i % len(states)], states[(i + 1) % len(states)]
            step = (self.graph(nodes) if i else edge)(y, z)
            mask = [make() for make in rng.sample(masks, rng.choice([0, 0, 1, 1, 2]))]
            rules.append(self.rule(target(x, z, *tags), source(x, y, *tags), step, *mask, noise=0.1))
        self.add([state.relation for state in states], rules)

    def classic(self):
        """Closures, same generation and points-to, alone or mixed."""
        nodes = self.column()
        w, x, y, z = variables("wxyz", nodes[0])
        e, f = self.graph(nodes), self.graph(nodes)
        p, q = (Scrambled(self, [nodes[0]] * 2) for _ in range(2))
        choices = [
            [(p(x, z), p(x, y), p(y, z))],
            [(p(x, z), p(x, y), p(y, z))],
            [(p(x, z), e(x, y), p(y, z))],
            [(p(x, z), p(x, y), f(y, z))],
            [(p(y, x), p(x, y))],
            [(p(w, z), p(x, y), f(x, w), f(y, z))],
            [(p(x, z), p(x, y), p(y, z), f(x, z))],
            [(q(x, y), p(z, x), p(z, y)), (p(x, z), q(x, y), f(y, z))],
            [(q(w, z), f(x, y), p(x, w), p(y, z)), (p(x, z), e(x, y), p(y, w), q(w, z))],
        ]
        rules = [(p(x, y), e(x, y))] + [
            each for group in self.rng.sample(choices, self.rng.randint(1, 2)) for each in group
        ]
        self.add([p.relation, q.relation], [self.rule(*each, noise=0.1) for each in rules])

    def composition(self, p, x, y, z):
        """The rule that makes `p` transitive, or one that is much like it."""
        filters = [[], [], [Compare(x, "!=", z)], [Compare(z, "!=", x)], [Compare(x, "!=", y)], [Compare(y, "!=", z)]]
        if x.type in PLAIN:
            filters.append([Compare(x, "<", z)])
        return (p(x, z), p(x, y), p(y, z), *self.rng.choice(filters))

    def closures(self):
        """A closure among other recursive rules, and a relation that is carried along it."""
        rng, nodes = self.rng, self.column()
        carried = nodes if self.chance(0.6) else self.column()
        (w, x, y, z), v = variables("wxyz", nodes[0]), Var("v", carried[0])
        e, f, start = self.graph(nodes), self.graph(nodes), self.table(nodes, carried)
        p = Scrambled(self, [nodes[0]] * 2, self.data.graph(nodes[1])[:2] * self.chance(0.2))
        q = Scrambled(self, [nodes[0], carried[0]], self.data.rows([nodes[1], carried[1]])[:2] * self.chance(0.2))
        steps = [
            (q(x, v), p(x, y), q(y, v)),
            (q(x, v), p(x, y), q(y, v)),
            (q(y, v), p(x, y), q(x, v)),
            (q(x, v), p(x, y), q(y, v), Compare(x, "!=", v if v.type == x.type else y)),
            (q(x, v), f(x, y), q(y, v)),
        ]
        more = [
            self.composition(p, x, y, z),
            (p(y, x), p(x, y)),
            (p(x, x), f(x, Wildcard())),
            (p(x, x), p(x, Wildcard())),
            (p(w, z), p(x, y), f(x, w), f(y, z)),
            (p(x, z), p(x, y), f(y, z)),
        ]
        feedback = [(p(x, y), q(x, v), start(y, v)), (p(x, z), q(x, v), q(y, v), f(y, z))]
        closure = [(p(x, y), e(x, y)), self.composition(p, x, y, z), *rng.sample(more, rng.choice([0, 1, 1, 2]))]
        carrying = [(q(x, v), start(x, v)), *rng.sample(steps, rng.choice([1, 1, 2]))]
        rules = closure + carrying + rng.sample(feedback, rng.choice([0, 1, 1]))
        self.add([p.relation, q.relation], [self.rule(*each, noise=0.05) for each in rules])

    def counter(self):
        """Many rounds of few rows."""
        type_name = self.rng.choice(NUMERIC)
        start = self.data.value(type_name)
        result, n = Scrambled(self, [type_name], [(start,)]), Var("n", type_name)
        limit = plus(small(start, type_name), small(self.rng.randint(1, int(self.budget**0.5) // 2), type_name))
        rules = [self.rule(result(plus(n, small(k, type_name))), result(n), Compare(n, "<", limit)) for k in (1, 7)]
        self.add([result.relation], rules[: self.rng.randint(1, 2)])

    def pattern(self):
        """A path, cycle, clique or other subgraph, projected on some of its nodes."""
        rng, nodes = self.rng, self.column()
        graphs = [self.graph(nodes) for _ in range(rng.randint(1, 2))]
        points = variables("abcdefg"[: rng.choice([3, 3, 3, 4, 4, 5, 7])], nodes[0])
        density, body = rng.choice([0, 0, 0.3, 1]), []
        for i, point in enumerate(points[1:], 1):
            closes = i == len(points) - 1 and self.chance(0.7)
            body.append(rng.choice(graphs)(points[i - 1] if self.chance(0.8) else rng.choice(points[:i]), point))
            for other in points[: i - 1]:
                if self.chance(density) or (closes and other is points[0]):
                    atom = rng.choice(graphs)(other, point)
                    body.append(Not((atom,)) if self.chance(0.15) else atom)
        shown = rng.sample(points, rng.randint(0, min(4, len(points))))
        result = Scrambled(self, [nodes[0]] * len(shown))
        self.add([result.relation], [self.rule(result(*shown), *body, noise=0.3)])

    def intervals(self):
        """A join on a value that lies between two others."""
        keys, times = self.column(), self.column(NUMERIC)
        k, (low, t, high) = Var("k", keys[0]), variables(["low", "t", "high"], times[0])
        spans = self.given([keys[0], times[0], times[0]], self.data.rows([keys[1], times[1], times[1]])[:100])
        between = [Compare(low, self.rng.choice(["<", "<="]), t), Compare(high, self.rng.choice([">", ">="]), t)]
        if times[0] != "float" and self.chance(0.5):
            between = [Logic(":range", (low, t, high), times[0])]
        reading = self.table(keys, times)(k if self.chance(0.8) else Wildcard(), t)
        shown = self.rng.sample([k, low, t, high], self.rng.randint(1, 3))
        result = Scrambled(self, [var.type for var in shown])
        self.add([result.relation], [self.rule(result(*shown), spans(k, low, high), reading, *between)])

    def equivalence(self):
        nodes = self.column()
        same = Scrambled(self, [nodes[0]] * 2, self.data.graph(nodes[1])[:3] * self.chance(0.3), qualifiers=("eqrel",))
        w, x, y, z = variables("wxyz", nodes[0])
        link, step = self.given([nodes[0]] * 2, self.data.graph(nodes[1])[::2]), self.graph(nodes)
        relations, rules = [same.relation], [self.rule(same(x, y), link(x, y))]
        if self.chance(0.3):
            rules.append(self.rule(same(w, z), same(x, y), step(x, w), step(y, z)))
        elif self.chance(0.5):
            relations += [self.declare(self.some_types())] * self.chance(0.5)
            rules = self.random_rules(relations, 1, 2)
        self.add(relations, rules)

    def subsumption(self):
        """Keeps the rows that are best in one or two columns, among those that agree on the rest."""
        types = self.rng.choices(self.types, k=self.rng.randint(0, 2))
        ranked = [self.column(PLAIN)[0] for _ in range(self.rng.randint(1, 2))]
        best, keys = Scrambled(self, types + ranked, qualifiers=()), list(map(Var, "jk", types))
        worse, better = list(map(Var, "ab", ranked)), list(map(Var, "cd", ranked))
        orders = self.rng.choice([["<", "<="], [">", "<="], ["<=", ">="], [">=", ">="]])
        rule = Subsumption(best(*keys, *worse), best(*keys, *better), tuple(map(Compare, worse, orders, better)))
        self.add([best.relation], [*self.random_rules([best.relation], 2, 0), rule])

    def weighted_graph(self, nodes):
        rows = [(*edge, self.rng.randint(0, 9)) for edge in self.data.graph(nodes[1])]
        return self.given([nodes[0], nodes[0], "number"], rows)

    def shortest_paths(self):
        nodes = self.column()
        (s, x, y), (c, d) = variables("sxy", nodes[0]), variables("cd", "number")
        edge, sources = self.weighted_graph(nodes), [s] * self.chance(0.5)
        cost = Scrambled(self, [var.type for var in (*sources, x, c)], qualifiers=())
        rules = [
            Rule((cost(*sources, s, small(0, "number")),), (self.table((nodes[0], nodes[1][:4]))(s),)),
            Rule((cost(*sources, y, plus(c, d)),), (cost(*sources, x, c), edge(x, y, d))),
            Subsumption(cost(*sources, x, c), cost(*sources, x, d), (Compare(d, self.rng.choice(["<", "<="]), c),)),
        ]
        self.add([cost.relation], rules)

    def extremes(self):
        """A min or max through recursion: shortest paths, widest paths or the labels of components."""
        nodes, function = self.column(), self.rng.choice(["min", "max"])
        (x, y), (c, d, w) = variables("xy", nodes[0]), variables("cdw", "number")
        edge, start = self.weighted_graph(nodes), self.table((nodes[0], nodes[1][:20]), ("number", range(12)))
        offer, best = (Scrambled(self, [nodes[0], "number"], qualifiers=()) for _ in range(2))
        extended = self.rng.choice([c, plus(c, w) if function == "min" else Call("min", (c, w), "number")])
        least = Aggregate(d, function, c, (offer(y, c),), (y,))
        rules = [
            Rule((offer(x, c),), (start(x, c),)),
            Rule((offer(y, extended),), (best(x, c), edge(x, y, w))),
            Rule((best(y, d),), (offer(y, Wildcard()) if self.chance(0.6) else self.table(nodes)(y), least)),
        ]
        self.add([offer.relation, best.relation], rules)

    def choice(self):
        nodes = self.column(PLAIN)
        if self.chance(0.4):  # a spanning forest
            tree, edge = self.declare([nodes[0]] * 2, choice_domains=((1,),)), self.graph(nodes)
            x, y = variables("xy", nodes[0])
            rules = [
                Rule((Atom(tree.name, (x, x)),), (self.table((nodes[0], nodes[1][:2]))(x),)),
                self.rule(Atom(tree.name, (x, y)), Atom(tree.name, (Wildcard(), x)), edge(x, y)),
            ]
            self.add([tree], rules)
            return
        types = [self.column(PLAIN)[0] for _ in range(self.rng.randint(2, 4))]
        domains = {
            tuple(self.rng.sample(range(len(types)), self.rng.randint(1, 2))) for _ in range(self.rng.randint(1, 2))
        }
        relation = self.declare(types, choice_domains=tuple(sorted(domains)))
        self.add([relation], self.random_rules([relation], 2, self.rng.randint(0, 1)))

    def program(self):
        for _ in range(self.rng.randint(2, 3)):
            self.table(*((each, self.data.some(each)) for each in self.some_types()))
        weights = {
            self.query: 16,
            self.union: 4,
            self.inline_test: 1.5,
            self.alternatives: 1,
            self.recursion: 4,
            self.flow: 5,
            self.classic: 3,
            self.closures: 4,
            self.counter: 0.5,
            self.pattern: 3,
            self.intervals: 1,
            self.equivalence: 1.5,
            self.subsumption: 1,
            self.shortest_paths: 1,
            self.extremes: 1,
            self.choice: 1.5,
        }
        for make in self.rng.choices(
            list(weights), weights.values(), k=self.rng.randint(2, 8 if self.size in ("tiny", "medium") else 3)
        ):
            for _ in range(3):
                stratum_count = len(self.strata)
                try:
                    make()
                    break
                except NoAnswer:
                    del self.strata[stratum_count:]
        return Program(tuple(self.strata))


def generate(seed, size=None):
    """A program, the rows of its relations by name, and a budget that is enough to evaluate it."""
    maker = ProgramMaker(seed, size)
    program = maker.program()
    rows = {relation.name: maker.tables[relation.name].rows for relation in program.relations()}
    return program, rows, maker.budget * len(program.strata)
