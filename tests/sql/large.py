#!/usr/bin/env python3
"""Compares ORDER BY with LIMIT, which reads only the start of an index, with SQLite while a table's first rows come and
go. Then runs statements and joins that are too large to finish in quadratic time, and some that are past a limit."""

from __future__ import annotations

import argparse
import itertools
import random
import sqlite3
from pathlib import Path

from library import DEFAULT_PATH, Database, SqlError, load

ROW_COUNT = 3000
LONG = 100_000
KEYS = ["id", "few", "many", "maybe", "word", "real"]
CONDITIONS = ["TRUE", "few = 1", "id > 1500", "id BETWEEN 90 AND 99", "many % 50 = 0", "maybe < 0", "many = id"]


def make_row(rng: random.Random, number: int) -> str:
    maybe = rng.choice(["NULL", str(rng.randint(-99, 99)), str(2**63 - 1)])
    word = rng.choice(["NULL", "''", "'é'", f"'w{rng.randrange(999)}'", f"'the same long start {rng.randrange(9)}'"])
    return f"({number}, {rng.randrange(3)}, {rng.randrange(ROW_COUNT)}, {maybe}, {word}, {rng.randint(-999, 999) / 8})"


def make_query(rng: random.Random) -> str:
    keys = [f"{key} {rng.choice(['ASC', 'DESC'])} NULLS {rng.choice(['FIRST', 'LAST'])}" for key in rng.sample(KEYS, 2)]
    ending = f"LIMIT {rng.choice([0, 1, 7, 7, 40])} OFFSET {rng.choice([0, 0, 5])}"
    return f"SELECT * FROM t WHERE {rng.choice(CONDITIONS)} ORDER BY {', '.join(keys)}, id {ending}"


def check_limits(db: Database, seed: int) -> None:
    rng, oracle, numbers = random.Random(seed), sqlite3.connect(":memory:"), itertools.count()

    def both(text: str) -> None:
        db.run(text)
        oracle.execute(text)

    both("CREATE TABLE t(id INT PRIMARY KEY, few INT NOT NULL, many INT NOT NULL, maybe INT, word TEXT, real REAL)")
    queries = [make_query(rng) for _ in range(12)]
    for number, query in enumerate(queries):
        db.run(f"CREATE MATERIALIZED VIEW v{number} AS {query}")
    for step in range(24):
        count = rng.choice([1, 5, 60]) if step else ROW_COUNT
        both("INSERT INTO t VALUES " + ", ".join(make_row(rng, next(numbers)) for _ in range(count)))
        both(f"DELETE FROM t WHERE id IN (SELECT id FROM ({rng.choice(queries)}) q)")
        for number, query in enumerate(queries):
            expected = oracle.execute(query).fetchall()
            assert db.run(query) == expected, (seed, step, query)
            assert sorted(db.run(f"TABLE v{number}")) == sorted(expected), (seed, step, "as a view", query)


def check_long_statements(db: Database) -> None:
    db.run("CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT)")
    db.run("INSERT INTO t VALUES " + ", ".join(f"({i}, 'n{i}')" for i in range(LONG)))
    for condition in [
        f"id IN {tuple(range(0, 2 * LONG, 2))}",
        f"name NOT IN {tuple(f'n{i}' for i in range(0, 2 * LONG, 2))}",
        " OR ".join(f"id = {i}" for i in range(0, LONG, 2)),
        f"id < 0 OR name IN (NULL, {str([f'n{i}' for i in range(0, LONG, 2)])[1:-1]})",
        f"(id, name) IN {tuple((i, f'n{i}') for i in range(0, LONG, 2))}",
    ]:
        assert db.run(f"SELECT COUNT(*) FROM t WHERE {condition}") == [(LONG // 2,)], condition[:40]
    for rest, count in [
        ("JOIN t b ON upper(a.name) = upper(b.name || '0')", LONG // 10 - 1),
        ("JOIN t b ON a.id + 1 IS NOT DISTINCT FROM b.id + 2", LONG - 1),
        ("LEFT JOIN t b ON a.name = b.name OR a.id = b.id + 1", 2 * LONG - 1),
        ("WHERE (id + 1, name) NOT IN (SELECT id, name FROM t)", LONG),
        ("JOIN t b ON a.id * 2 BETWEEN b.id AND b.id + 1", LONG),
        ("JOIN t b USING (id), t c JOIN t d USING (name) WHERE a.id + length(b.name) = c.id + d.id - 999999", 0),
        ("WHERE NOT EXISTS (SELECT 1 FROM t b WHERE b.name > a.name)", 1),
        ("WHERE name >= ALL (SELECT name FROM t)", 1),
        ("WHERE id - 1 = (SELECT MAX(id) FROM t b WHERE b.id < a.id)", LONG - 1),
    ]:
        join = f"SELECT COUNT(*) FROM t a {rest}"
        db.run(f"CREATE OR REPLACE MATERIALIZED VIEW joined AS {join}")
        assert db.run(join) == db.run("TABLE joined") == [(count,)], rest
    before = "SELECT name FROM t b WHERE b.id < a.id ORDER BY id DESC LIMIT 1"
    assert db.run(f"SELECT COUNT(*) FROM t a WHERE 'n' || (id - 1) = ({before})") == [(LONG - 1,)]
    for text, words in [
        ("SELECT " + "(" * LONG + "1" + ")" * LONG, "nested more than"),
        ("SELECT " + "NOT " * LONG + "TRUE", "nested more than"),
        ("SELECT " + "(SELECT " * LONG + "1" + ")" * LONG, "nested more than"),
        ("SELECT 1" + " + 1" * LONG, "operators deep"),
        ("SELECT 1" + ", 1" * LONG, "more than 2000 columns"),
        ("SELECT 1 FROM t" + ", t" * LONG, "nested more than"),
        ("WITH a AS (SELECT 1)" + ", a AS (SELECT 1)" * LONG + " TABLE a", "more than 1000 queries"),
    ]:
        try:
            message = f"gave {db.run(text)}"
        except SqlError as error:
            message = str(error)
        assert words in message, (text[:40], message)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, default=DEFAULT_PATH)
    parser.add_argument("--count", type=int, default=3, help="of seeds")
    options = parser.parse_args()
    library = load(options.library)
    for seed in range(options.count):
        db = Database(library)
        check_limits(db, seed)
        db.close()
    db = Database(library)
    check_long_statements(db)
    db.close()


if __name__ == "__main__":
    main()
