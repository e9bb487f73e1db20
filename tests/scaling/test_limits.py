"""Large programs and values take time in proportion to their size, and those past a limit are refused at once.

Each runs as a batch and in a live database, under caps on memory and processor time that are several times its need."""

import gzip
import resource
import subprocess

from harness import CommandTest

RULES, ATOMS = 10_000, 200
CAP_SECONDS, CAP_BYTES = 10, 2 << 30
EDGES = ".decl e, r(a: number, b: number)\ne(x, x + 1) :- x = range(0, 1000).\n.printsize r\n"


def apply_caps():
    resource.setrlimit(resource.RLIMIT_CPU, (CAP_SECONDS, CAP_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))


def lines(count, pattern):
    return "".join(pattern.format(i=i, next=i + 1) for i in range(count))


def path(count):
    return f"{EDGES}r(x0, x{count}) :- {lines(count, 'e(x{i}, x{next}), ')}true."


class Limits(CommandTest):
    def both_ways(self, program, status=0, typed=""):
        self.write("p.dl", program)
        yield self.command("-j1", "p.dl", status=status, preexec_fn=apply_caps)
        yield self.command("-j1", "-i", "p.dl", status=status, preexec_fn=apply_caps, input=typed)

    def check(self, program, size, typed=""):
        for done in self.both_ways(program, typed=typed):
            self.assertEqual(done.stdout, f"r\t{size}\n")

    def refuse(self, program, message):
        for done in self.both_ways(program, status=1):
            self.assertIn(message, done.stderr)

    def test_inline_facts(self):
        self.check(".decl r(a: number, b: symbol)\n.printsize r\n" + lines(100_000, 'r({i}, "s{i}").'), 100_000)

    def test_a_cycle_of_rules(self):
        cycle = lines(RULES, ".decl s{next}(a: number)\ns{next}(x) :- s{i}(x), x <= {i}.\n")
        self.check(f".decl s0, r(a: number)\ns0(0).\n{cycle}s0(x), r(x) :- s{RULES}(x).\n.printsize r\n", 1)

    def test_rules_one_to_a_call(self):
        """A command between two rules keeps the shell from gathering them."""
        chain = lines(RULES // 2, "s{next}(x) :- s{i}(x), x <= {i}.\n.size s{next}\n")
        steps = [".decl t{i}(a: Id)", "t{i}(x) :- s{i}(x).", "t{i}(x) :- t{i}(x), s0(x)."]
        closure = "".join(step + "\n.size s0\n" for step in steps) + ".size t{i}\n"
        typed = ".type Id <: number\n+s0(0).\n" + chain + lines(RULES // 10, closure)
        done = self.command("-j1", preexec_fn=apply_caps, input=typed)
        self.assertEqual(done.stdout.count("\t1\n"), typed.count(".size"))

    def test_queries_of_a_large_program(self):
        typed = "+s0(0).\n" + lines(RULES, "s{next}(x) :- s{i}(x).\n") + lines(RULES, "?- s{i}(x), s{next}(x).\n")
        self.assertEqual(self.command("-j1", preexec_fn=apply_caps, input=typed).stdout, "0\n" * RULES)

    def test_rules_with_aggregates(self):
        rules = lines(RULES, "r({i}, n) :- n = count : {{ e(x, _), x < {i} }}.\n")
        self.check(EDGES.replace("1000", "10") + rules, RULES)

    def test_bounds_on_a_sum(self):
        facts = ".decl a(x: number)\n.decl b, r(x: number, y: number)\n"
        facts += "a(10 * x), b(10 * x, 10 * x + 5) :- x = range(0, 200000).\n"
        self.check(facts + "r(x, low) :- a(x), b(low, high), low < x + 3, x + 3 <= high.\n.printsize r\n", 200_000)

    def test_a_congruence(self):
        """Only as a batch, since a live database stores the pairs."""
        facts = ".decl f(a: number, b: number)\nf(x, x + 1) :- x = range(0, 50000).\n"
        rules = ".decl r(a: number, b: number) eqrel\nr(0, 1).\nr(a, b) :- r(x, y), f(x, a), f(y, b).\n.printsize r\n"
        self.assertEqual(next(self.both_ways(facts + rules)).stdout, f"r\t{50_001**2}\n")

    def test_undefined_relations(self):
        self.write("p.dl", lines(RULES, "derived{i}(x) :- missing{i}(x).\n"))
        done = self.command("-i", "p.dl", stdin=subprocess.DEVNULL, preexec_fn=apply_caps)
        self.assertEqual(done.stderr.count("warning[undefined-relation]"), RULES)

    def test_long_bodies(self):
        changes = "+e(5000, 5001).\n-e(5000, 5001).\n"
        self.check(path(ATOMS), 1001 - ATOMS, changes)
        self.check(f"{EDGES}r(x, y) :- {lines(ATOMS, '!e(x, y + {next}), ')}e(x, y).", 1000, changes)

    def test_a_long_symbol(self):
        symbol, length = "ab" * 50_000_000, ".decl s(a: symbol)\n.decl r(n: number)\n.printsize r\n"
        length += 'r(1) :- s(x), strlen(x) = 100000000, match("(?:ab)*+", x).\n'
        self.check(f'{length}s("{symbol}").', 1)
        self.write("s.facts", symbol)
        self.check(length + ".input s", 1)

    def test_too_many_literals(self):
        self.check(path(1000), 1)
        for count in (1001, 100_000):
            self.refuse(path(count), "this rule has more than 1000 literals")

    def test_too_many_operators(self):
        term = " + ".join("x" * 300)
        self.refuse(f"{EDGES}r(x, x) :- e(x, _), {lines(500, term + ' != {i}, ')}true.", "more than 5000 operators")

    def test_too_deep_and_too_wide(self):
        self.refuse(f"{EDGES}r(1, {'(' * 1_000_000}", "nested more than 400 deep")
        self.refuse(f".decl r({lines(100_000, 'c{i}: number, ')}c: number)", "more than 256")

    def test_too_long_a_row(self):
        (self.folder / "r.facts").write_bytes(gzip.compress(b"x" * (1 << 20)) * 4096)
        self.refuse(".decl r(a: symbol)\n.input r\n.printsize r\n", "a row of more than 256 MiB")
