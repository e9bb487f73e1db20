"""CSV files large enough that threads share them."""

import csv
import io
import random
import re

from harness import CommandTest

TEXTS = ["plain", "", "a,b", 'said "so"', '""', "two\nlines", "blank\n\nline", "naïve", "x" * 90]
TABLE = "CREATE TABLE t(id INTEGER, a TEXT, n BIGINT, b TEXT); COPY t FROM 'in.csv' (HEADER);"
# Flags, and the rows that fill several blocks under them.
SETTINGS = [(["-j1"], 30_000), (["-j4"], 30_000), (["-j4", "--tiny-pieces"], 300)]


def some_rows(count):
    chance = random.Random(count)
    numbers = ["", "0", "-7", str(10**18 - 1), str(2**63 - 1), str(-(2**63))]
    return [[str(n), chance.choice(TEXTS), chance.choice(numbers), chance.choice(TEXTS)] for n in range(count)]


def as_csv(rows, line_end="\n"):
    out = io.StringIO()
    csv.writer(out, lineterminator=line_end).writerows(rows)
    return out.getvalue()


class Copy(CommandTest):
    def load(self, flags, text, script, status=0):
        self.write("in.csv", "id,a,n,b\n" + text)
        self.write("p.sql", script)
        return self.command(*flags, "p.sql", status=status)

    def test_rows_keep_their_values_and_order(self):
        scripts = [
            f"{TABLE} COPY t TO 'out.csv';",
            "COPY (SELECT * FROM read_csv('in.csv') ORDER BY id) TO 'out.csv';",
            f"{TABLE.replace('id INTEGER', 'id INTEGER PRIMARY KEY')} COPY (SELECT * FROM t ORDER BY id) TO 'out.csv';",
        ]
        for flags, count in SETTINGS:
            rows = some_rows(count)
            rows[count // 2][1] = "longer than a piece " * 2000
            for script, line_end in zip(scripts, ["\n", "\r\n", "\n\n"]):
                with self.subTest(flags=flags, script=script):
                    self.load(flags, as_csv(rows, line_end), script)
                    self.assertTrue(self.read("out.csv") == as_csv(rows))

    def test_the_first_fault_is_reported_at_its_line(self):
        faults = [
            ("1,a,b,c", "error[bad-value]", TABLE),
            ("1,a,2", "error[bad-row]", TABLE),
            (",,,", "warning[empty-row]", TABLE),
            ("id,a,n,b", "warning[possible-header]", re.sub("INTEGER|BIGINT", "TEXT", TABLE)),
        ]
        for flags, count in SETTINGS:
            rows = some_rows(count)
            for number, (fault, code, script) in enumerate(faults, 1):
                with self.subTest(flags=flags, fault=fault):
                    cut = count * number // 5
                    before = as_csv(rows[:cut]) + "\n"
                    text = f"{before}{fault}\n{as_csv(rows[cut:])}{fault}\n"
                    errors = self.load(flags, text, script, status=code.startswith("error")).stderr
                    line = str(before.count("\n") + 2)
                    self.assertEqual(re.findall(r"in.csv:(\d+): (\S+):", errors), [(line, code)])
