"""What the examples of each page take for granted: files, and the rest of a program that is shown in part."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Context:
    before: str = ""
    after: str = ""
    at: str = ""  # the place in the example at which `before` goes
    name: str = ""  # of the file that it is saved as
    command: str | None = ""  # runs it; "" for the usual one, and None if a later example does
    prints: str = ""  # among other things

    def around(self, text):
        return text.replace(self.at, self.before + self.at, 1) + self.after


REACH = ".decl edge(x: number, y: number)\n.input edge\n.printsize edge\n"
SETS = "ann\t1\nann\t2\nann\t3\nbob\t1\n"
MATRIX = "%%MatrixMarket matrix coordinate integer general\n1 1 1\n1 1 2\n"
OVERLAPS = ".decl l, r, similar(a: number, b: number)\nl(1, e), r(2, e) :- e = range(0, 20).\n.output similar\n"
IN_A_FUNCTION = "nj_status example(nj_db *db)\n{\n"

FILES = {
    "README.md": {"facts/edge.facts": "1\t2\n2\t3\n"},
    "command-line.md": {
        "analysis.dl": ".decl r(x: number)\n.output r\nr(DEPTH).\n",
        "far.dl": ".decl node, far(x: number)\n.decl edge(x: number, y: number)\n\n\nfar(x) :- node(x), !edge(x, z).\n",
    },
    "compatibility.md": {"TEST/TEST.dl": REACH, "TEST/facts/edge.facts": ""},
    "datalog.md": {
        "facts/edge.facts": "a\tb\nb\tc\n",
        "family.dl": ".decl parent, ancestor(a: symbol, b: symbol)\n\n\nancestor(a, b) :- parnet(a, b).\n",
    },
    "files.md": {
        "facts/people.csv": 'name,town,age\n"Doe, Jo",Ely,40\n',
        "facts/stock.facts": "twine\t3\nrope\t12.75\n",
        "stock.dl": ".decl stock(item: symbol, units: number)\n.input stock\n.output stock\n",
        "json.dl": ".type List = [head: symbol, tail: List]\n.decl r(id: number, names: List)\n"
        '.input r(IO=jsonfile, filename="example.json")\n.printsize r\n',
    },
    "functors.md": {"client.dl": ".decl r(x: number)\n.printsize r\n"},
    "limits.md": {"count.dl": ".decl n(x: number) .printsize n\nn(1).\nn(2 * x + i) :- n(x), i = range(0, 2).\n"},
    "real-programs.md": {"datalog/subset.project": ".decl r(x: number)\n"},
    "set-joins.md": dict.fromkeys(("customers.tsv", "others.tsv", "data/others.tsv"), SETS)
    | dict.fromkeys(("A.mtx", "B.mtx"), MATRIX),
    "shell.md": {"reach.dl": REACH, "facts/edge.facts": "1\t2\n", "commands.txt": "edge(1, 2).\n.list\n"}
    | dict.fromkeys(("script.dt", "tc.dt"), "edge(1, 2) :- .\n.list\n"),
    "sql.md": {"in.csv": "a\n1\n2\n"},
}

# By a part of the example's text.
CONTEXTS = {
    "README.md": {".input edge": Context(name="path.dl", prints="1\t3\n")},
    "command-line.md": {"far.dl:": Context(command="natterjack far.dl")},
    "datalog.md": {
        ".input edge": Context(prints="a\tc\n"),
        "total(team": Context(
            ".decl team(t: number)\n.decl total, best(t: number, x: number)\n"
            ".decl score(t: number, p: number, n: number)\n"
            "team(1). score(1, 7, 2). score(1, 8, 3).\n.output total, best\n",
            prints="1\t8\n",
        ),
        "offer(start": Context(
            ".decl source(t: number)\n.decl offer, distance(t: number, d: number)\n"
            ".decl road(a: number, b: number, km: number)\n"
            "source(1). road(1, 2, 9). road(1, 3, 1). road(3, 2, 1).\n.output distance\n",
            prints="2\t2\n",
        ),
        ".lattice": Context(
            ".type Level <: number\n.functor higher(Level, Level): Level\n.functor lower(Level, Level): Level\n",
            command="natterjack --check example.dl",
        ),
        ".comp Graph": Context(after=".output roads.path\n", prints="york\tely\n"),
        "0x03": Context(name="example.dt", prints="path"),
        "family.dl:": Context(command="natterjack family.dl"),
    },
    "extending.md": {"twice(": Context(IN_A_FUNCTION + "nj_status rc;\n", "return rc;\n}\n", at="rc =")},
    "files.md": {
        "people.csv": Context(
            ".decl person, ancestor(age: number, name: symbol)\nancestor(a, n) :- person(a, n).\n.printsize ancestor\n",
            command="natterjack -F facts example.dl && test -s family.db",
            prints="ancestor\t1\n",
        ),
        "stock.facts:": Context(command="natterjack -F facts stock.dl"),
        '"id"': Context(command="natterjack json.dl", prints="r\t2\n"),
    },
    "functors.md": {
        "int64_t twice": Context(name="twice.c"),
        "answer(@twice": Context(name="program.dl", command=None),
    },
    "limits.md": {"count.dl:": Context(command="natterjack --memory-limit 16M count.dl")},
    "set-joins.md": {
        "similar(a, b)": Context(OVERLAPS, prints="1\t2\n"),
        "SELECT l.s": Context(
            "".join(f"CREATE TABLE {t} AS SELECT 7 AS s, e FROM generate_series(1, 20) AS g(e);\n" for t in "lr"),
            prints="7\t7\n",
        ),
        "nj_setjoin_ask": Context(
            IN_A_FUNCTION + "int socket, read_socket(void *, void *, size_t, size_t *);\n"
            "int write_socket(void *, const void *, size_t);\n"
            "bool print_pair(void *, const char *, const char *, const char *);\n",
            "return rc;\n}\n",
        ),
    },
    "shell.md": {
        "nj> .why": Context(
            "edge(1, 2). edge(2, 3).\npath(x, y) :- edge(x, y).\npath(x, z) :- path(x, y), edge(y, z).\n"
        ),
        ".why r(100000)": Context(command="natterjack < example.dl", prints="r(100000)  by rule 1\n"),
    },
    "sql.md": {
        "CREATE TABLE sale(": Context(prints="west\t7.50\n"),
        "COPY t FROM": Context(
            "CREATE TABLE t(a INTEGER);\n", command="natterjack example.sql && cat out.csv", prints="a\n1\n2\n"
        ),
    },
    "tutorial.md": {"// trains.dl": Context(command=None)},
}
