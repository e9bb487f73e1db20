#!/usr/bin/env python3
"""Races the refresh of TPC-H's views against pg_ivm, on the queries that it accepts, and checks that the answers agree.

Needs what sql.py does, psycopg, and an empty PostgreSQL database in which the extension can be created."""

from __future__ import annotations

import argparse
import importlib
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sql import KEYS, changed_orders, check, copy_table, order_statements, transact

# isort: split
from library import DEFAULT_PATH, Database, load  # on the path that sql has set

FOREIGN_KEYS = {
    "supplier": ["s_nationkey"],
    "customer": ["c_nationkey"],
    "partsupp": ["ps_suppkey"],
    "orders": ["o_custkey"],
    "lineitem": ["l_partkey", "l_suppkey"],
}


def fill_server(duck: Any, server: Any) -> None:
    server.execute("CREATE EXTENSION pg_ivm; SET synchronous_commit = off; SET jit = off")
    for name, key in KEYS.items():
        columns = ", ".join(f"{column} {kind} NOT NULL" for column, kind, *_ in duck.sql(f"DESCRIBE {name}").fetchall())
        server.execute(f"CREATE TABLE {name} ({columns}, PRIMARY KEY ({key}))")
        with tempfile.TemporaryDirectory() as folder, server.cursor().copy(f"COPY {name} FROM STDIN CSV") as copy:
            duck.sql(f"COPY {name} TO '{folder}/rows.csv' (HEADER false)")
            copy.write(Path(folder, "rows.csv").read_bytes())
        for column in FOREIGN_KEYS.get(name, []):
            server.execute(f"CREATE INDEX ON {name} ({column})")
    server.execute("VACUUM ANALYZE")


def elapsed_milliseconds(action: Callable[[list[list[str]]], object], transactions: list[list[str]]) -> float:
    start = time.perf_counter()
    action(transactions)
    return 1000 * (time.perf_counter() - start) / len(transactions)


def race_view(duck: Any, server: Any, db: Database, query: str, changes: list[Any]) -> tuple[float, float]:
    """The server has the view already. It gets each transaction in one round trip."""
    for name, key in KEYS.items():
        copy_table(duck, db, name, key)
    db.run(f"CREATE MATERIALIZED VIEW answer AS {query}")
    width = len(duck.sql(query).columns)
    ours = theirs = 0.0
    for transactions in map(list, zip(*changes, strict=True)):
        ours += elapsed_milliseconds(lambda batch: transact(db, batch), transactions) / 2
        theirs += elapsed_milliseconds(lambda batch: [server.execute(";".join(t)) for t in batch], transactions) / 2
        check("the view", db.run("TABLE answer"), [row[:width] for row in server.execute("TABLE answer")])
    return theirs, ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("connection", help="as for libpq")
    parser.add_argument("--library", type=Path, default=DEFAULT_PATH)
    parser.add_argument("--scale", type=float, default=0.1)
    options = parser.parse_args()
    importlib.import_module("duckdb_extensions").import_extension("tpch")
    duck = importlib.import_module("duckdb").connect()
    duck.sql(f"LOAD tpch; CALL dbgen(sf = {options.scale})")
    psycopg = importlib.import_module("psycopg")
    server = psycopg.connect(options.connection, autocommit=True)
    fill_server(duck, server)
    changes = [order_statements(duck, key) for key in changed_orders(duck)]
    print("query\tpg_ivm\trefresh\t(ms)")
    ratios = []
    for number, text in duck.sql("SELECT * FROM tpch_queries()").fetchall():
        query = re.split(r"^ORDER BY|;", text, flags=re.MULTILINE)[0]  # pg_ivm has no ORDER BY or LIMIT
        try:
            server.execute("SELECT pgivm.create_immv('answer', %s)", [query])
        except psycopg.errors.FeatureNotSupported:
            continue
        db = Database(load(options.library))
        theirs, ours = race_view(duck, server, db, query, changes)
        db.close()
        server.execute("DROP TABLE answer")
        print(number, f"{theirs:.3f}", f"{ours:.3f}", sep="\t", flush=True)
        ratios.append(theirs / ours)
    print(f"{statistics.geometric_mean(ratios):.1f} times faster in geometric mean, and {min(ratios):.1f} at least")


if __name__ == "__main__":
    main()
