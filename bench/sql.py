#!/usr/bin/env python3
"""Races TPC-H's queries, plain and as views, and a closure against DuckDB, and checks that the answers agree.

The data and the queries come from DuckDB's extension: pip install duckdb duckdb-extensions duckdb-extension-tpch."""

from __future__ import annotations

import argparse
import ctypes
import functools
import importlib
import math
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "sql"))
from library import DEFAULT_PATH, SQL, Database, Row, load

KEYS = {
    "region": "r_regionkey",
    "nation": "n_nationkey",
    "supplier": "s_suppkey",
    "customer": "c_custkey",
    "part": "p_partkey",
    "partsupp": "ps_partkey, ps_suppkey",
    "orders": "o_orderkey",
    "lineitem": "l_orderkey, l_linenumber",
}
CHANGED_ORDERS = 40
CLOSURE = (
    "WITH RECURSIVE path(a, b) AS (SELECT a, b FROM edge UNION SELECT path.a, edge.b FROM path JOIN edge "
    "ON path.b = edge.a) SELECT COUNT(*) FROM path"
)


def milliseconds(action: Callable[..., object], *arguments: object) -> float:
    """Of processor time, so that other work on the machine matters less."""
    start = time.process_time()
    action(*arguments)
    return 1000 * (time.process_time() - start)


def best(action: Callable[..., object], *arguments: object) -> float:
    return min(milliseconds(action, *arguments) for _ in range(3))


def check(what: str, ours: list[Row], theirs: list[Row]) -> None:
    def normal(rows: list[Row]) -> list[list[str]]:
        return sorted([f"{float(v):.10g}" if isinstance(v, float | Decimal) else str(v) for v in row] for row in rows)

    if normal(ours) != normal(theirs):
        sys.exit(f"{what} differs from the peer's:\n{normal(ours)[:3]}\n{normal(theirs)[:3]}")


def copy_table(duck: Any, db: Database, name: str, key: str) -> None:
    columns = ", ".join(f"{column} {kind} NOT NULL" for column, kind, *_ in duck.sql(f"DESCRIBE {name}").fetchall())
    db.run(f"CREATE TABLE {name} ({columns}, PRIMARY KEY ({key}))")
    with tempfile.TemporaryDirectory() as folder:
        duck.sql(f"COPY {name} TO '{folder}/rows.csv' (HEADER)")
        db.run(f"COPY {name} FROM '{folder}/rows.csv' (HEADER)")


def changed_orders(duck: Any) -> list[int]:
    keys = [key for (key,) in duck.sql("SELECT o_orderkey FROM orders").fetchall()]
    return random.Random(1).sample(keys, CHANGED_ORDERS)


def order_statements(duck: Any, key: int) -> tuple[list[str], list[str]]:
    """Those that remove an order with its line items, and those that add it."""
    removal, addition = [], []
    for table, column in (("orders", "o_orderkey"), ("lineitem", "l_orderkey")):
        rows = duck.sql(f"SELECT * FROM {table} WHERE {column} = {key}").fetchall()
        values = ", ".join("(" + ", ".join("'" + str(v).replace("'", "''") + "'" for v in row) + ")" for row in rows)
        removal.append(f"DELETE FROM {table} WHERE {column} = {key}")
        addition.append(f"INSERT INTO {table} VALUES {values}")
    return ["BEGIN", *removal, "COMMIT"], ["BEGIN", *addition, "COMMIT"]


def transact(db: Database, transactions: list[list[str]]) -> None:
    cursor = ctypes.byref(ctypes.c_void_p())
    for statements in transactions:
        for text in statements:
            db.check(db.library.nj_ask(db.handle, SQL, text.encode(), None, 0, cursor))


def race_query(duck: Any, db: Database, number: int, query: str, changes: list[Any], fewer: Any) -> list[float]:
    theirs = best(lambda: duck.sql(query).fetchall())
    plain = best(db.run, query)
    check(f"query {number}", db.run(query), duck.sql(query).fetchall())
    creation = milliseconds(db.run, f"CREATE MATERIALIZED VIEW answer AS {query}")
    removals, additions = zip(*changes, strict=True)
    refresh = milliseconds(transact, db, removals)
    check(f"view {number} after removals", db.run("TABLE answer"), fewer.sql(query).fetchall())
    refresh += milliseconds(transact, db, additions)
    check(f"view {number}", db.run("TABLE answer"), duck.sql(query).fetchall())
    return [theirs, plain, creation, refresh / (2 * len(changes))]


def race_tpch(duck: Any, connect: Callable[[], Database], scale: float, numbers: list[int]) -> None:
    """Each query has a database of its own, so that it neither gains by another's indexes nor keeps them up."""
    duck.sql(f"LOAD tpch; CALL dbgen(sf = {scale})")
    keys = changed_orders(duck)
    changes = [order_statements(duck, key) for key in keys]
    fewer = duck.cursor()  # whose transaction lacks those orders
    fewer.sql(f"BEGIN; DELETE FROM orders WHERE o_orderkey IN {keys}; DELETE FROM lineitem WHERE l_orderkey IN {keys}")
    print("query\tDuckDB\tplain\tcreate\trefresh\t(ms)")
    ratios = []
    for number, query in duck.sql("SELECT * FROM tpch_queries()").fetchall():
        if not numbers or number in numbers:
            db = connect()
            for name, key in KEYS.items():
                copy_table(duck, db, name, key)
            times = race_query(duck, db, number, query.strip().rstrip(";"), changes, fewer)
            db.close()
            print(number, *(f"{value:.3f}" for value in times), sep="\t", flush=True)
            ratios.append([value / times[0] for value in times[1:]])
    plain, creation, refresh = (statistics.geometric_mean(column) for column in zip(*ratios, strict=True))
    print(f"plain {plain:.2f} and create {creation:.2f} times DuckDB's time; refresh {1 / refresh:.0f} times faster")


def race_closure(duck: Any, db: Database, node_count: int) -> None:
    rng = random.Random(1)
    edges = {(rng.randrange(node_count), rng.randrange(node_count)) for _ in range(math.floor(1.5 * node_count))}
    duck.sql(f"CREATE TABLE edge AS SELECT * FROM (VALUES {', '.join(map(str, edges))}) e(a, b)")
    copy_table(duck, db, "edge", "a, b")
    theirs, ours = best(lambda: duck.sql(CLOSURE).fetchall()), best(db.run, CLOSURE)
    check("the closure", count := db.run(CLOSURE), duck.sql(CLOSURE).fetchall())
    print(f"closure of {count[0][0]} pairs: DuckDB {theirs:.1f} ms, plain {ours:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queries", type=int, nargs="*")
    parser.add_argument("--library", type=Path, default=DEFAULT_PATH)
    parser.add_argument("--scale", type=float, default=0.1)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    importlib.import_module("duckdb_extensions").import_extension("tpch")
    duck = importlib.import_module("duckdb").connect(config={"threads": options.threads})
    connect = functools.partial(Database, load(options.library), options.threads)
    race_tpch(duck, connect, options.scale, options.queries)
    if not options.queries:
        race_closure(duck, connect(), 2000)


if __name__ == "__main__":
    main()
