"""SQL queries that count shared elements, against SQLite."""

import random
import sqlite3

from harness import CommandTest

TABLES = (
    "(s INTEGER, e INTEGER, w INTEGER, PRIMARY KEY (s, e))",
    "(s INTEGER, e INTEGER, w INTEGER)",
    "(s INTEGER NOT NULL, e INTEGER NOT NULL, w INTEGER)",
)
QUERIES = (
    "SELECT l.s, r.s FROM l JOIN r ON l.e = r.e GROUP BY l.s, r.s HAVING count(*) >= 3",
    "SELECT l.s, r.s, count(*) FROM l JOIN r ON l.e = r.e GROUP BY r.s, l.s",
    "SELECT l.s, r.s, count(*) FROM l JOIN r ON l.e = r.e GROUP BY l.s, r.s HAVING count(*) < 2 OR count(*) > 3",
    "SELECT a.s, b.s, count(*) FROM l a JOIN l b ON a.e = b.e WHERE a.s < b.s GROUP BY a.s, b.s HAVING count(*) > 1",
    "SELECT l.s, r.s, r.w FROM l, r WHERE l.e = r.e AND l.s <> r.w AND l.e > 1 GROUP BY 1, 2, 3 HAVING count(*) = 2",
    "SELECT l.s, r.s, count(*) FROM l, r WHERE l.e = r.e AND l.w >= r.w GROUP BY 1, 2 HAVING count(*) >= 2",
    "SELECT l.s, r.s, count(*) FROM l, r WHERE l.e = r.e AND l.w = r.w GROUP BY 1, 2 HAVING count(*) >= 2",
    "SELECT l.s, r.s, max(r.w) FROM l, r WHERE l.e = r.e AND l.w = 1 GROUP BY 1, 2 HAVING count(*) >= 2",
    "SELECT l.s, r.s, count(DISTINCT l.e) FROM l, r WHERE l.e = r.e AND r.w > 9 GROUP BY 1, 2",
)


class Queries(CommandTest):
    def test_against_sqlite(self):
        for seed in range(9):
            draw = random.Random(seed)
            columns, has_repeats = TABLES[seed % 3], seed >= 6 and seed % 3
            names = [*range(9)] + ["NULL"] * (seed % 3 == 1)
            script = ""
            for table in "lr":
                rows = [(s, e) for s in names for e in names if draw.random() < 0.5]
                rows += rows[:3] * bool(has_repeats)
                values = ", ".join(f"({s}, {e}, {draw.randrange(3)})" for s, e in rows)
                script += f"CREATE TABLE {table} {columns}; INSERT INTO {table} VALUES {values};\n"
            oracle = sqlite3.connect(":memory:")
            oracle.executescript(script)
            expected = []
            for number, query in enumerate(QUERIES):
                ends = ", ".join(f"coalesce(c{i}, -1)" for i in range(len(oracle.execute(query).description)))
                names = ", ".join(f"c{i}" for i in range(len(oracle.execute(query).description)))
                whole = f"WITH q({names}) AS ({query}) SELECT {number}, {ends} FROM q;\n"
                expected += ["\t".join(map(str, row)) for row in oracle.execute(whole)]
                script += whole
            oracle.close()
            self.write("q.sql", script)
            self.assertEqual(sorted(self.command("--tiny-pieces", "q.sql").stdout.splitlines()), sorted(expected), seed)

    def test_pairs_below_the_threshold_are_never_held(self):
        self.write(
            "q.sql",
            """CREATE TABLE m (s INTEGER, e INTEGER);
            INSERT INTO m WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 3999)
                SELECT i, -1 FROM n UNION ALL SELECT i, -2 FROM n UNION ALL SELECT i, i / 2 FROM n;
            SELECT count(*)
                FROM (SELECT 1 FROM m a JOIN m b ON a.e = b.e GROUP BY a.s, b.s HAVING count(*) > 2) pairs;""",
        )
        self.assertEqual(self.command("--memory-limit=64M", "q.sql").stdout, "8000\n")
