#!/usr/bin/env python3
"""Makes random views and random changes, and compares each view and its plain query with SQLite after every commit.

With --plant, Natterjack is given each query as a false rewrite would leave it, and the comparison must notice."""

from __future__ import annotations

import argparse
import ctypes
import random
import re
import sqlite3
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from library import DEFAULT_PATH, Database, Row, SqlError, load

# Every relation has the integer columns a and b. A tree is a name, or an operator and its parts.
Tree = Any
TABLES = {
    "r": "a INTEGER, b INTEGER",
    "s": "a INTEGER, b INTEGER",
    "t": "a INTEGER NOT NULL, b INTEGER NOT NULL",
    "k": "a INTEGER PRIMARY KEY, b INTEGER",
}
VIRTUAL = "passing"

VALUES = [
    "x.a",
    "x.b",
    "x.a + x.b",
    "x.a % 2",
    "1",
    "NULLIF(x.a, 1)",
    "COALESCE(x.b, 0)",
    "CASE WHEN x.a < x.b THEN x.a END",
]
CONDITIONS = [
    "x.a = 1",
    "x.a < x.b",
    "x.b IS NULL",
    "x.a <> 2 OR x.b > 1",
    "x.a NOT IN (0, x.b)",
    "x.b BETWEEN 1 AND 2",
    f"x.a = 3 OR x.b IN {(0, *range(2, 20))}",
    f"(CAST(x.b AS TEXT) IN (NULL, {str([str(n) for n in range(2, 20)])[1:-1]})) IS NULL",
    f"(x.a, x.b) IN ({', '.join(f'({n % 5}, {n % 7})' for n in range(17))})",
    f"(x.a, x.b) NOT IN ({', '.join(f'({n % 5}, {n % 7})' for n in range(17))})",
]
# Conditions that a query pushes into its parts.
NARROWINGS = [
    "SELECT * FROM ({0}) x WHERE x.a = 1",
    "SELECT * FROM ({0}) x WHERE x.b = 0 AND x.a < 2",
    "SELECT * FROM ({0}) x WHERE x.a IN (0, 2) AND x.b IS NULL",
    "SELECT * FROM ({0}) x WHERE x.b = 1 OR x.b = 3",
    f"SELECT * FROM ({{0}}) x WHERE x.b NOT IN {(0, *range(2, 20))}",
    "SELECT x.* FROM t JOIN ({0}) x ON x.a = t.a WHERE t.b = 1",
    "SELECT x.* FROM k LEFT JOIN ({0}) x ON x.b = k.b WHERE k.a > 1",
]
LINKS = [
    "x.a + 1 = y.b * 2",
    "COALESCE(x.b, 0) = COALESCE(y.a, 1)",
    "x.a = y.a",
    "x.b = y.a",
    "x.a = y.b AND y.a > 0",
    "x.a < y.b",
    "x.a = y.a OR x.b = y.b",
    "x.a + 1 = y.b",
    "x.b IN (y.a, y.b + 1)",
    "(x.a = y.b OR x.a IS NULL) AND (x.b = y.a AND y.b > 0 OR x.b = y.b OR x.a < y.a)",
    "x.a = y.a AND y.b <= x.b",
    "x.a = y.a AND CAST(x.b AS TEXT) < CAST(y.b AS TEXT)",
    "x.a + x.b BETWEEN y.a AND y.b + 1",
    "NOT (x.a <> y.b OR y.a = 0) AND (x.b > y.a) IS TRUE",
    "x.a + 1 IS NOT DISTINCT FROM y.b * 2",
]
AGGREGATES = [
    "COUNT(*)",
    "COUNT(y.b)",
    "SUM(y.b)",
    "MIN(y.b)",
    "MAX(y.b + y.a)",
    "COUNT(DISTINCT y.b)",
    "SUM(DISTINCT y.b)",
    "CAST(SUM(CAST(y.b AS REAL)) AS INTEGER)",
    "CAST(MAX(CAST(y.b AS TEXT)) AS INTEGER)",
    "COUNT(*) FILTER (WHERE y.b > 0)",
]
ORDER = "x.b NULLS FIRST, x.a DESC NULLS LAST"
WINDOWS = [
    "RANK() OVER (PARTITION BY x.a ORDER BY x.b NULLS LAST)",
    "ROW_NUMBER() OVER (PARTITION BY x.a)",
    f"DENSE_RANK() OVER (ORDER BY {ORDER})",
    "SUM(x.b) OVER (PARTITION BY x.a)",
    "COUNT(x.a) OVER (ORDER BY x.b NULLS FIRST)",
    f"MAX(x.a) OVER (ORDER BY {ORDER} ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING)",
    f"NTILE(3) OVER (ORDER BY {ORDER})",
    f"LAG(x.b, 1, 7) OVER (ORDER BY {ORDER})",
]
# {0} and {1} are the parts; each capital is one of the list of that initial.
UNARY = [
    "SELECT x.a, {W} AS b FROM {0} x",
    "SELECT COUNT(x.b) OVER (PARTITION BY x.a) AS a, "
    "CASE WHEN {C} THEN SUM(x.b) OVER () ELSE RANK() OVER (ORDER BY x.a NULLS LAST) END AS b FROM {0} x",
    "SELECT MAX(y.a) AS a, MIN(y.b) AS b FROM {0} y",
    "SELECT y.a, {A} AS b FROM {0} y GROUP BY y.a",
    "SELECT {A} AS a, COUNT(*) AS b FROM {0} y",
    "SELECT {A} AS a, MIN(y.b) AS b FROM {0} y GROUP BY y.a % 2 HAVING COUNT(*) > 1",
    "SELECT * FROM {0} x ORDER BY " + ORDER + " LIMIT 3",
    "SELECT * FROM {0} x ORDER BY " + ORDER + " LIMIT 2 OFFSET 1",
    "SELECT * FROM {0} x ORDER BY CAST(x.a AS TEXT) DESC NULLS FIRST, x.b DESC NULLS FIRST LIMIT 2",
    "SELECT * FROM {0} x UNION ALL VALUES (1, 2), (0, NULL)",
    f"SELECT * FROM {{0}} x WHERE x.a IN {(0, *range(2, 20))}",
    "WITH w AS (SELECT * FROM {0} z) SELECT x.a, y.b FROM w x JOIN w y ON {L}",
]
BINARY = [
    "SELECT {V} AS a, y.b FROM {0} x JOIN {1} y ON {L}",
    "SELECT x.a, y.b FROM {0} x LEFT JOIN {1} y ON {L}",
    "SELECT x.b AS a, y.b FROM {0} x RIGHT JOIN {1} y ON {L}",
    "SELECT x.a, y.a AS b FROM {0} x FULL JOIN {1} y ON {L}",
    "SELECT * FROM {0} x WHERE {N} EXISTS (SELECT 1 FROM {1} y WHERE {L})",
    "SELECT * FROM {0} x WHERE {C} OR {N} EXISTS (SELECT 1 FROM {1} y WHERE {L})",
    "SELECT * FROM {0} x WHERE x.a {N} IN (SELECT y.b FROM {1} y)",
    "SELECT x.a, CAST(x.b {N} IN (SELECT y.b FROM {1} y WHERE {L}) AS INTEGER) AS b FROM {0} x",
    "SELECT x.a, CAST(x.b {O} ANY (SELECT y.b FROM {1} y WHERE {L}) AS INTEGER) AS b FROM {0} x",
    "SELECT x.a, CAST(x.b {O} ANY (SELECT y.b FROM {1} y WHERE TRUE) AS INTEGER) AS b FROM {0} x",
    "SELECT x.a, CAST((x.a, x.b) IN (SELECT y.b, y.a FROM {1} y WHERE {L}) AS INTEGER) AS b FROM {0} x",
    "SELECT x.a, CASE x.b WHEN 1 THEN (SELECT {A} FROM {1} y WHERE {L}) WHEN 2 THEN 8 END AS b FROM {0} x",
    "SELECT x.a, (SELECT {A} FROM {1} y WHERE {L}) AS b FROM {0} x",
    "SELECT x.a, (SELECT y.b FROM {1} y WHERE {L} ORDER BY y.b NULLS LAST LIMIT 1) AS b FROM {0} x",
    "SELECT * FROM {0} x WHERE EXISTS (SELECT 1 FROM {1} y WHERE {L} "
    "AND y.b {N} IN (SELECT z.a FROM s z WHERE z.b = x.b))",
    "SELECT x.a, (SELECT y.b FROM {1} y WHERE {L} ORDER BY y.b DESC NULLS FIRST LIMIT 1) AS b FROM {0} x",
    "SELECT x.a, y.b FROM (SELECT x.a + k.b AS a FROM {0} x JOIN k ON k.a = x.b) x "
    "JOIN (SELECT y.a * k.b AS a, y.b FROM {1} y JOIN k ON k.a = y.b) y ON x.a = y.a",
    "SELECT x.a, x.b FROM (SELECT *, CAST(b AS TEXT) AS s FROM {0} x) x WHERE {N} EXISTS "
    "(SELECT 1 FROM (SELECT a, CAST(b AS TEXT) AS s FROM {1} y) y WHERE x.a = y.a AND x.s < y.s)",
    "SELECT * FROM {0} x UNION ALL SELECT * FROM {1} y",
    "SELECT * FROM {0} x WHERE (x.a, x.b) {N} IN (SELECT y.b, y.a FROM {1} y)",
    "SELECT x.a, CASE WHEN {C} THEN (SELECT {A} FROM {1} y WHERE {L}) ELSE 9 END AS b FROM {0} x",
    "SELECT x.a, y.b FROM {0} x LEFT JOIN {1} y ON {L} WHERE {C}",
    "WITH RECURSIVE p(a, b) AS (SELECT * FROM {0} x UNION SELECT p.a, y.b FROM p JOIN {1} y "
    "ON p.b = y.a) SELECT * FROM p",
    "WITH RECURSIVE p(a, b) AS (SELECT * FROM {0} x UNION ALL SELECT p.a, y.b FROM p JOIN {1} y "
    "ON p.b = y.a AND y.a < y.b AND y.b < 4) SELECT * FROM p",
]
SETS = ["UNION", "EXCEPT", "INTERSECT"]
TEMPLATES = {
    "filter": "SELECT * FROM {1} x WHERE {0}",
    "project": "SELECT {0} AS a, 0 AS b FROM {1} x",
    "product": "SELECT x.a, y.b FROM {0} x, {1} y",
    "left of product": "SELECT x.* FROM {0} x, {1} y",
    "distinct": "SELECT DISTINCT * FROM {0} x",
    **{name: f"SELECT * FROM {{0}} x {name} SELECT * FROM {{1}} y" for name in [*SETS, "EXCEPT ALL", "INTERSECT ALL"]},
}


def make_tree(rng: random.Random, names: list[str], depth: int, favourite: str = "") -> Tree:
    """Operators come in runs, since a rewrite needs several alike."""
    if depth == 0:
        return rng.choice(names)
    kind = favourite if favourite and rng.random() < 0.7 else rng.choice([*TEMPLATES, *SETS, *["other"] * 12])
    inherited = {
        "UNION": rng.choice(["product", "EXCEPT", "filter"]),
        "INTERSECT": "project",
        "distinct": "left of product",
    }
    parts = [make_tree(rng, names, depth - 1, inherited.get(kind, kind)) for _ in range(2)]
    if kind == "UNION" and parts[0][0] == "filter" and rng.random() < 0.5:
        parts[1] = parts[0][2]
    if kind in ("filter", "project"):
        return (kind, ("text", rng.choice(CONDITIONS if kind == "filter" else VALUES[:2])), parts[0])
    if kind == "other":
        lists = {"V": VALUES, "C": CONDITIONS, "L": LINKS, "A": AGGREGATES, "W": WINDOWS, "N": ["", "NOT"]}
        lists["O"] = ["<", "<=", ">", ">=", "<>"]
        kind = rng.choice(UNARY + BINARY).format("{0}", "{1}", **{key: rng.choice(lists[key]) for key in lists})
    return (kind, *parts)


def write(tree: Tree, for_sqlite: bool = False) -> str:
    if isinstance(tree, str):
        return tree
    kind, *parts = tree
    if kind == "text":
        return str(parts[0])
    texts = [write(part, for_sqlite) for part in parts]
    if for_sqlite and kind in ("EXCEPT ALL", "INTERSECT ALL"):  # which it lacks, so the copies are numbered
        left, right = (f"SELECT *, ROW_NUMBER() OVER (PARTITION BY a, b) FROM {text}" for text in texts)
        return f"(SELECT a, b FROM ({left} {kind.split()[0]} {right}))"
    if for_sqlite:  # which has no ANY
        rows = r"EXISTS (SELECT 1 FROM {1} y WHERE (\2) AND (x.b \1 y.b) IS"
        spelled = f"CASE WHEN {rows} TRUE) THEN 1 WHEN NOT {rows} NULL) THEN 0 END AS INTEGER"
        kind = re.sub(r"x\.b (\S+) ANY \(SELECT y\.b FROM \{1\} y WHERE (.*)\) AS INTEGER", spelled, kind)
    return f"({TEMPLATES.get(kind, kind).format(*texts)})"


def rewrite(number: int, tree: Tree) -> Tree:
    match number, tree:
        case 1, ("UNION", ("product", a, b), ("product", c, d)):
            return ("distinct", ("product", ("UNION", a, c), ("UNION", b, d)))
        case 2, ("UNION", ("EXCEPT", a, b), ("EXCEPT", c, d)):
            return ("EXCEPT", ("UNION", a, b), ("UNION", c, d))
        case 3, ("EXCEPT", ("EXCEPT", a, b), ("EXCEPT", c, d)):
            return ("EXCEPT", a, ("EXCEPT", ("UNION", b, c), d))
        case 4, ("UNION", ("filter", _, a) as filtered, b) if a == b:
            return ("distinct", filtered)
        case 5, ("INTERSECT", ("project", p, a), ("project", q, b)) if p == q:
            return ("distinct", ("project", p, ("INTERSECT", a, b)))
        case 6, ("distinct", ("left of product", a, _), *_):
            return ("distinct", a)
    return tree if isinstance(tree, str) else (tree[0], *(rewrite(number, part) for part in tree[1:]))


def make_change(rng: random.Random, oracle: sqlite3.Connection) -> tuple[str, str]:
    """For Natterjack and for SQLite."""
    table = rng.choice([*TABLES, VIRTUAL])
    condition = rng.choice(CONDITIONS).replace("x.", "")

    def value(may_be_null: bool) -> str:
        return "NULL" if may_be_null and rng.random() < 0.2 else str(rng.randrange(4))

    rows = [
        f"({value(table not in 'tk')}, {value(table != 't')})" for _ in range(1 if table == "k" else rng.randint(1, 3))
    ]
    text = f"INSERT INTO {table} VALUES {', '.join(rows)}" + " ON CONFLICT (a) DO UPDATE SET b = excluded.b" * (
        table == "k"
    )
    if rng.random() < 0.55:
        return text, text
    if table == VIRTUAL:
        for row_id, a, b in oracle.execute(f"SELECT rowid, quote(a), quote(b) FROM {table} WHERE {condition}"):
            return f"DELETE FROM {table} VALUES ({a}, {b})", f"DELETE FROM {table} WHERE rowid = {row_id}"
        return text, text
    text = rng.choice([f"DELETE FROM {table}", f"UPDATE {table} SET b = (b + 1) % 4"])
    text += rng.choice(
        ["", f" WHERE {condition}", f" WHERE {condition}", " WHERE a IN (SELECT b FROM s)" * (table != "s")]
    )
    return text, text


def differ(ours: list[Row], theirs: list[Row]) -> bool:
    return Counter(ours) != Counter(theirs)


def run(db: Database, seed: int, plant: int, log: Callable[[str], None]) -> bool:
    rng, oracle = random.Random(seed), sqlite3.connect(":memory:", isolation_level=None)

    def both(ours: str, theirs: str = "") -> None:
        log(ours + ";")
        db.run(ours)
        oracle.execute(theirs or ours)

    for name, columns in TABLES.items():
        both(f"CREATE TABLE {name} ({columns})", f"CREATE TABLE {name} ({columns.replace('INTEGER P', 'INT P')})")
    both(f"CREATE TABLE {VIRTUAL} (a INTEGER, b INTEGER) WITH (materialized = false)", f"CREATE TABLE {VIRTUAL} (a, b)")
    views: dict[str, str] = {}
    is_planted = False
    for step in range(14):
        for _ in range(3 if step == 0 else step == 6):
            names = [*TABLES, *list(views)[:1], *[VIRTUAL] * (step == 0)]
            tree, name = make_tree(rng, names, rng.randint(1, 2)), f"v{len(views)}"
            is_planted |= rewrite(plant, tree) != tree
            views[name] = f"SELECT * FROM {write(rewrite(plant, tree))} q"
            both(
                f"CREATE MATERIALIZED VIEW {name} AS {views[name]}",
                f"CREATE VIEW {name} AS SELECT * FROM {write(tree, True)}",
            )
        if plant and not is_planted:
            return True
        both("BEGIN")
        for _ in range(rng.randint(1, 4)):
            both(*make_change(rng, oracle))
        both("COMMIT" if rng.random() < 0.85 else "ROLLBACK")
        for name, query in views.items():
            whole = f"SELECT * FROM {name}"
            pairs = [(whole, whole)]
            if step % 4 == 3 and VIRTUAL not in query:
                pairs += [(form.format(query), form.format(whole)) for form in ["{0}", *rng.sample(NARROWINGS, 2)]]
            for text, theirs in pairs:
                expected = oracle.execute(theirs).fetchall()
                if differ(found := db.run(text), expected):
                    log(f"{text};\n-- gives {sorted(found, key=str)}\n-- SQLite {sorted(expected, key=str)}")
                    return False
    return True


def passes(library: ctypes.CDLL, seed: int, plant: int) -> bool:
    db, script = Database(library), [f"-- seed {seed}"]
    try:
        has_passed = run(db, seed, plant, script.append)
    except SqlError as error:
        print(*script, f"-- {error}", sep="\n")
        sys.exit(1)
    db.close()
    if not has_passed and not plant:
        print(*script, sep="\n")
    return has_passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, default=DEFAULT_PATH)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=150)
    parser.add_argument("--plant", action="store_true")
    options = parser.parse_args()
    library, seeds = load(options.library), range(options.seed, options.seed + options.count)
    if not options.plant:
        return int(not all(passes(library, seed, 0) for seed in seeds))
    for number in range(1, 7):
        catcher = next((seed for seed in seeds if not passes(library, seed, number)), None)
        print(f"false rewrite {number}:", "missed" if catcher is None else f"caught by seed {catcher}")
        if catcher is None:
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
