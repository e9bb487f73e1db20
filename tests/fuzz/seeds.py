"""Sound inputs for each fuzz target, behind the bytes that choose how it takes them. Most come from the cases."""

import gzip
import re
import shlex
import sqlite3
import struct
import subprocess
from itertools import product
from random import Random

from run_cases import ENCODING, TESTS, parse

SLOW = re.compile(r"(range|series)\([^)]*\d{3}|\A.{4096}", re.S)


def sections(*suffixes):
    for path in sorted((TESTS / "cases").rglob("*.test")):
        for case in parse(path):
            for header, body in case.sections.items():
                if header.endswith(suffixes) and not header.startswith("expect ") and not SLOW.search(body):
                    yield header, body.encode(**ENCODING)


def datalog(engine, folder):
    for i, (header, text) in enumerate(sections(".dl", ".dt", "stdin")):
        is_live = header == "stdin" or i % 2
        yield bytes([header.endswith(".dt") + 2 * is_live + 4 * (i % 3 == 0)]) + text


def sql(engine, folder):
    return (text for _, text in sections(".sql"))


def facts(engine, folder):
    nested = b'[a, ["b, \\"c\\"", nil]]'
    with sqlite3.connect(folder / "seed.db") as database:
        database.executescript("PRAGMA page_size = 512; CREATE TABLE r(a, b); INSERT INTO r VALUES (1, 'x'), (2, 2.5)")
    yield from (bytes([0, i]) + text for i, (_, text) in enumerate(sections(".facts")) if i % 3 == 0)
    yield from (
        b"\0\0" + b"1\t-2\n0x1F\t+4\n" * 9,
        b"\0\2" + gzip.compress(b"1\ta\r\n2\tb\r\n" * 9, mtime=0),
        b"\0\3" + b"18446744073709551615\t1e+100\n0b11\tnan\n",
        b"\0\4" + nested + b"\t$Box(1.5, [x, nil])\nnil\t$Dot\n",
        b"\1\6" + b"s," + nested + b",3\n",
        b"\2\1" + b'a,b\n"x ""y""","two\nlines"\n,\n',
        b"\3\4" + b'[[["a", null], "$Dot"], {"a": {"head": "\\u00e9", "tail": null}, "b": "$Box(2, nil)"}]',
        b"\3\3" + b'[[1, 2.5], {"a": "18446744073709551615", "b": -1e3}]',
        b"\4\2" + (folder / "seed.db").read_bytes(),
        b"\5\1" + b"a::b\nc:::d\n",
        b"\6\2" + b"a\t1\tz\nb\t2\tz\n",
        b"\7\2" + b'1\t"a\tb"\n',
        b"\10\0" + b"a\t1\na\t007\n2\t1\nempty\n",
        b"\10\0" + b"%%MatrixMarket matrix coordinate integer symmetric\n% remark\n3 3 2\n2 1 -5\n3 3 7\n",
        b"\10\0" + b"%%MatrixMarket matrix array real general\n2 1\n1.0\n2e1\n",
    )


def csv(engine, folder):
    rows = b'1,"x ""y""\nz",12.50,2024-02-29,true,1e3,2020-01-02 03:04:05.678,3 days\r\n2,"",,,,,,\r\n'
    header = b"\xef\xbb\xbfa,b,c,d,e,f,g,h\r\n"
    yield from (b"\0" + header + rows, b"\2" + rows, b"\3" + header + rows, b"\3" + gzip.compress(rows, mtime=0))
    yield from (b"\1" + b"007;n/a\n8;1,5\n", b"\4" + b"b,a\nx,1\ny,2\n", b"\5" + b"x\rn/a\r")
    yield from (bytes([i]) + text for i, (_, text) in enumerate(sections(".csv")))


def without_cache(saved):
    """Of a file with no log. Its checksums are left for the target to mend."""
    kept, at = b"", 64
    while at < len(saved):
        kind, length = struct.unpack_from("<2Q", saved, at)
        kept += saved[at : at + 24 + length] * (kind < 64)
        at += 24 + length
    return saved[:40] + struct.pack("<3Q", 64 + len(kept), 64 + len(kept), 0) + kept


def state(engine, folder):
    saved = (TESTS / "state" / "format-1.db").read_bytes()
    yield from (b"\0" + saved, b"\1" + saved)
    rows = (
        '.type L = [s: symbol, l: L]\n.decl r(n: unsigned, s: symbol, l: L)\nr(1, "a", ["b", ["a", nil]]).\n'
        "edge(1, 2). edge(2, 3).\no(ord(s)) :- r(_, s, _).\n"
    )
    table = "CREATE TABLE t(a TEXT PRIMARY KEY, b DATE);\nINSERT INTO t VALUES ('x', DATE '2020-01-01'), ('y', NULL);\n"
    for i, script in enumerate((rows, table)):
        subprocess.run([engine], input=f"{script}.save {i}.db\n".encode(), cwd=folder, check=True)
        yield b"\1" + without_cache((folder / f"{i}.db").read_bytes())


def wire(engine, folder):
    """Records both directions of real exchanges, and leaves their families in the folder."""
    rng = Random(1)
    for name in ("left.tsv", "right.tsv"):
        names = [*map(str, range(20)), *"abcdef"]
        rows = [f"{s}\t{e}\n" for s in names[::2] for i, e in enumerate(names) if rng.random() < 0.6 / (1 + i / 3)]
        (folder / name).write_text("".join(rows) + "same\t1\nsame\ta\nempty\n")
    recorder = f'record() {{ tee asked | {shlex.quote(str(engine))} "$@" | tee served; }}; record'
    protocols = ("auto", "ship", "semi", "split", "cap", "sketch")
    predicates = ("intersect", "disjoint", "equal", "atleast:2")
    results = ([], ["--witnesses"], ["--count"], ["--estimate", "0.5"])
    joins = [(p, 0, 0) for p in range(1, 6)] + [(4, 3, 2), (5, 2, 0), (0, 0, 3), *product([0], range(4), range(3))]
    exchanges = [(2, (0, 0, 0), ["closure"])] + [
        (0, (p, on, r), ["setjoin", "--seed=1", f"--protocol={protocols[p]}", f"--on={predicates[on]}", *results[r]])
        for p, on, r in joins
        if (on, r) != (1, 1)  # disjoint sets have no witnesses
    ]
    for role, choices, arguments in exchanges:
        command = [engine, *arguments, "-j1", "-w", "left.tsv", "right.tsv", "--via", recorder]
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        yield bytes([role, *choices]) + (folder / "served").read_bytes()
        yield bytes([role + 1, *choices]) + (folder / "asked").read_bytes()
