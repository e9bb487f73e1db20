import enum
import gc
import pickle
import sys
import weakref
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal, localcontext

import natterjack
import numpy
import pandas
import pytest
from natterjack import Months, Variant


def test_a_cursor_is_that_of_the_db_api(db):
    cursor = db.cursor()
    assert cursor.execute("CREATE TABLE t(a INTEGER NOT NULL, b TEXT)").description is None
    assert (cursor.rowcount, cursor.fetchone(), cursor.fetchall()) == (-1, None, [])
    assert cursor.executemany("INSERT INTO t VALUES (?, ?)", ((i, str(i)) for i in range(5))).rowcount == 5
    assert cursor.execute("UPDATE t SET b = NULL WHERE a > ?", [2]).rowcount == 2
    assert cursor.execute("DELETE FROM t WHERE a = 99").rowcount == 0
    cursor.execute("SELECT * FROM t ORDER BY a")
    assert [(column[0], column[6]) for column in cursor.description] == [("a", False), ("b", True)]
    assert cursor.fetchone() == (0, "0")
    assert cursor.fetchmany(2) == [(1, "1"), (2, "2")]
    assert next(cursor) == (3, None)
    assert list(cursor) == [(4, None)]
    assert cursor.fetchone() is None


def test_named_parameters_leave_texts_comments_and_casts_alone(db):
    query = "SELECT :a + $b, ':a', :a::text /* :c */ -- :d"
    assert db.execute(query, {"a": 1, "b": 2, "unused": 3}).fetchall() == [(3, ":a", "1")]
    with pytest.raises(natterjack.ProgrammingError, match='"b"'):
        db.execute(query, {"a": 1})
    db.execute("CREATE TABLE t(a INTEGER, b INTEGER)")
    db.executemany("INSERT INTO t VALUES (:a, :b)", [{"b": 2, "a": 1}, {"a": 3, "b": 4}])
    assert sorted(db["t"]) == [(1, 2), (3, 4)]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("BIGINT", -(2**63)),
        ("BIGINT", 2**63 - 1),
        ("BIGINT", None),
        ("DOUBLE", 0.1),
        ("DOUBLE", float("inf")),
        ("BOOLEAN", True),
        ("TEXT", ""),
        ("TEXT", "it's \0 Ünï🐸"),
        ("DECIMAL(18,4)", Decimal("-99999999999999.9999")),
        ("DATE", date.min),
        ("TIMESTAMP", datetime.max),
        ("TIMESTAMP", datetime(1969, 12, 31, 23, 59, 59, 1)),
        ("INTERVAL", timedelta(days=-3, microseconds=1)),
        ("INTERVAL", Months(14)),
    ],
)
def test_values_come_back_as_they_went(db, kind, value):
    db.execute(f"CREATE TABLE t(v {kind})")
    with localcontext() as context:
        context.prec = 3
        db.execute("INSERT INTO t VALUES (?)", [value])
        db["t"].add([value])
        db["t"].insert([[value]] * 100)
        assert [(v, type(v)) for (v,) in db["t"]] == [(value, type(value))] * 102


def test_other_values_are_made_plain(db):
    class Colour(str, enum.Enum):
        RED = "red"

    noon = datetime(2020, 1, 1, 12)
    for given, plain in [
        (Colour.RED, "red"),
        (enum.IntEnum("Size", "S M").M, 2),
        (numpy.int8(3), 3),
        (numpy.float32(0.5), 0.5),
        (numpy.bool_(True), True),
        (numpy.datetime64("2020-01-01T12", "ns"), noon),
        (pandas.Timestamp(noon), noon),
        (pandas.NA, None),
        (pandas.NaT, None),
        (Decimal("1E+3"), Decimal(1000)),
        (datetime(2020, 1, 1, 14, tzinfo=timezone(timedelta(hours=2))), noon),
    ]:
        (value,) = db.execute("SELECT ?", [given]).fetchone()
        assert (value, type(value)) == (plain, type(plain))


@pytest.mark.parametrize(
    ("parameters", "error"),
    [
        ([2**64], OverflowError),
        ([-(2**63) - 1], OverflowError),
        ([2**63], natterjack.Error),
        ([Decimal("NaN")], OverflowError),
        ([Decimal("0.1234567890123456789")], OverflowError),
        ([b"bytes"], TypeError),
        ([object()], TypeError),
        ([...], natterjack.Error),
        ([(1, 2)], natterjack.Error),
        ([pandas.Timestamp(1)], ValueError),
        ("a", TypeError),
        (1, TypeError),
        ([1, 2], natterjack.ProgrammingError),
    ],
)
def test_bad_parameters_are_refused(db, parameters, error):
    with pytest.raises(error):
        db.execute("SELECT ?", parameters)


def test_datalog_statements(graph):
    graph.execute("edge(1, 2). +edge(2, 3).")
    graph.execute("edge(?, ?).", (3, 4))
    graph.executemany("+edge(?, ?).", [(4, 5), (5, 6)])
    graph.execute("-edge(?, ?).", (5, 6))
    graph.execute("-edge(4, 5).")
    for query in ("path(?, y)", "?- path(?, y).", " // from one\n ?- path(?, y)"):
        assert sorted(graph.execute(query, [1])) == [(2,), (3,), (4,)]
    assert graph.execute("path(x, 4), !edge(x, 4), x > 1").fetchall() == [(2,)]
    assert graph.execute("select count(*) from path").fetchall() == [(6,)]


def test_a_fact_without_its_point_is_not_taken_for_a_question(db):
    db.execute('likes(1, ":-").')
    for text, parameters in [('likes(-2, "a(b")', ()), ("likes(?, ?)", (2, "b"))]:
        with pytest.raises(natterjack.ProgrammingError, match="to add the fact"):
            db.execute(text, parameters)
    assert db.execute("?- likes(?, ?)", (1, ":-")).fetchall() == [()]
    assert db.execute('likes(x, ":-")').fetchall() == [(1,)]


def test_a_relation_may_have_the_name_of_a_verb(db):
    db.execute('copy(1). values(2). select(x) :- copy(x). table ("t").')
    db.execute("values(3).")
    assert sorted(db["values"]) == [(2,), (3,)]
    assert db.execute("copy(x)").fetchall() == db.execute("select(x)", language="datalog").fetchall() == [(1,)]
    for query in ("values(1)", "select(1)", "(select 1)", "SELECT(1);", "/* x */ select 1 -- y"):
        assert db.execute(query).fetchall() == [(1,)]


def test_a_script_mixes_the_languages_and_gives_its_last_result(db):
    script = """\ufeff-- links;\r
        CREATE TABLE link(a INTEGER, b INTEGER, PRIMARY KEY (a, b));\r
        INSERT INTO link VALUES (1, 2), (2, 3); // and rules
        #define HOP \\
            link
        reach(x, y) :- HOP(x, y).
        reach(x, z) :- reach(x, y), HOP(y, z).
        SELECT count(*), ';' FROM reach; -- done
    """
    assert db.execute(script).fetchall() == [(3, ";")]
    assert db.execute("").fetchall() == []
    with pytest.raises(natterjack.ProgrammingError, match="parameters"):
        db.execute("SELECT ?; SELECT 2", [1])


def test_records_and_variants(db):
    db.execute("""
        .type List = [head: number, tail: List]
        .type Shape = Dot {} | Box {side: float, label: symbol}
        .decl r(list: List, shape: Shape, n: unsigned)
    """)
    rows = [((1, (2, None)), Variant("Box", (1.5, "x")), 2**64 - 1), (None, Variant("Dot"), 0)]
    db["r"].insert(rows)
    assert set(db["r"]) == set(rows)
    assert all(row in db["r"] for row in rows)
    endless = []
    endless.append(endless)
    with pytest.raises(RecursionError):
        db["r"].add((endless, Variant("Dot"), 0))


def test_errors_have_their_kind_and_place(db):
    with pytest.raises(natterjack.ProgrammingError) as caught:
        db.execute("SELECT 1;\nSELECT 2; SELECT 'é', nothing")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.code, error.line, error.column) == ("unknown-column", 2, 23)
    source, mark = str(error).splitlines()[1:3]
    assert source[mark.index("^") :] == "nothing" and mark.endswith("^~~~~~~")
    with pytest.raises(natterjack.ProgrammingError) as caught:
        db.execute("a(1).\nb(x) :- a(y).")
    assert (caught.value.code, caught.value.line, caught.value.column) == ("unbound-variable", 2, 3)
    db.execute("CREATE TABLE t(a INTEGER PRIMARY KEY); INSERT INTO t VALUES (1)")
    for text, kind in [
        ("INSERT INTO t VALUES (1)", natterjack.IntegrityError),
        ("SELECT a / 0 FROM t", natterjack.DataError),
        ("SELECT * FROM missing", natterjack.UnknownRelation),
        ("SELEC * FROM t", natterjack.ProgrammingError),
        ("SELECT 1\0", natterjack.ProgrammingError),
        ("COPY t FROM '/no/such/file'", natterjack.OperationalError),
    ]:
        with pytest.raises(kind):
            db.execute(text)


def test_a_warning_points_at_the_caller(db):
    with pytest.warns(natterjack.EngineWarning, match="egde") as warnings:
        db.execute("near(x) :- egde(x).")
    assert warnings[0].filename == __file__


def test_transactions(graph):
    edge, path = graph["edge"], graph["path"]
    with graph.transaction():
        edge.insert([(1, 2), (2, 3)])
        assert len(path) == 3 and graph.in_transaction
        with pytest.raises(natterjack.ProgrammingError), graph.transaction():
            pass
    with pytest.raises(ZeroDivisionError), graph.transaction():
        edge.remove((1, 2))
        raise ZeroDivisionError
    with pytest.raises(TypeError):
        graph.executemany("edge(?, ?).", [(7, 8), (object(), 9)])
    graph.commit()
    assert len(path) == 3 and not graph.in_transaction


def test_relations(graph):
    edge, path = graph["edge"], graph["path"]
    events = []
    with path.subscribe(lambda added, removed: events.append((sorted(added), sorted(removed), len(path)))):
        edge.insert(numpy.array([[1, 2], [2, 3]]))
        edge.update((2, 3), (2, 4))
        edge.sync([(1, 2), (2, 4)])
    edge.add((4, 5))
    assert events == [([(1, 2), (1, 3), (2, 3)], [], 3), ([(1, 4), (2, 4)], [(1, 3), (2, 3)], 3)]
    assert sorted(path.find(..., 4)) == [(1, 4), (2, 4)]
    assert (1, 5) in path and (5, 1) not in path and ("a", 1) not in path
    assert (path.columns, graph.relations(), "edge" in graph, "egde" in graph) == (
        ["x", "y"],
        ["edge", "path"],
        True,
        False,
    )
    with pytest.raises(KeyError, match="edge"):
        graph["egde"]
    with pytest.raises(ValueError, match="row 1"):
        edge.insert([(8, 9), (8,)])
    edge.sync([])
    assert not path


def test_plain_views_and_virtual_tables_are_relations(db):
    db.execute("""CREATE TABLE t(a INTEGER); CREATE VIEW "odd "" name" AS SELECT a + 1 AS b FROM t;
        CREATE TABLE flow(a INTEGER) WITH (materialized = false);
        CREATE MATERIALIZED VIEW n AS SELECT count(*) FROM flow""")
    db["t"].add([1])
    view = db['odd " name']
    assert (list(view), len(view), (2,) in view, view.columns) == ([(2,)], 1, True, ["b"])
    db["flow"].insert([[1], [2]])
    assert list(db["n"]) == [(2,)]
    with pytest.raises(natterjack.ProgrammingError, match="virtual"):
        len(db["flow"])


def test_subscribers_that_fail_write_or_cancel(graph):
    edge, heard = graph["edge"], []
    writer = edge.subscribe(lambda *_: edge.add((9, 9)))
    once = edge.subscribe(lambda added, _: (heard.append(added), once.cancel()))
    with pytest.raises(natterjack.SubscriberError) as caught:
        edge.add((1, 2))
    assert caught.value.__cause__.code == "in-callback"
    writer.cancel()
    edge.add((2, 3))
    assert heard == [[(1, 2)]] and len(edge) == 2


def test_tables_show_text_as_text(db, capsys):
    cursor = db.execute("""SELECT '<b>&\x1b' AS "<i>", NULL AS n FROM generate_series(1, 1234)""")
    page = cursor._repr_html_()
    assert "<th>&lt;i&gt;</th>" in page and "<td>&lt;b&gt;&amp;\\x1b</td><td>NULL</td>" in page
    assert page.count("<tr>") == 21 and "1,234 rows" in page
    cursor.show(1)
    assert capsys.readouterr().out.splitlines()[2:] == ["<b>&\\x1b  NULL", "1,234 rows, 1 shown"]
    assert len(cursor.fetchall()) == 1234
    assert db.execute("CREATE TABLE t(a INTEGER)")._repr_html_() is None


def test_programs_in_files(db, tmp_path, capsys):
    (tmp_path / "p.dl").write_text(
        ".decl a(s: symbol) .input a .decl b(s: symbol) .output b .printsize b b(s) :- a(s)."
    )
    (tmp_path / "a.facts").write_bytes(b"caf\xe9\n")
    with pytest.warns(natterjack.EngineWarning, match="not UTF-8"):
        rules = db.load(tmp_path / "p.dl", facts=tmp_path)
    db.write_outputs(tmp_path)
    assert ((tmp_path / "b.csv").read_bytes(), capsys.readouterr().out) == (b"caf\xe9\n", "b\t1\n")
    assert list(db["b"]) == [("caf\udce9",)] and ("caf\udce9",) in db["b"]
    with pytest.raises(ValueError, match="UTF-8"):
        db["b"].arrow()
    assert db.rules() == [rules]
    rules.drop()
    assert db.relations() == []


def test_databases_in_files(tmp_path):
    with natterjack.connect(tmp_path / "a.db") as db:
        db.execute("CREATE TABLE t(a INTEGER); INSERT INTO t VALUES (1); BEGIN; INSERT INTO t VALUES (2)")
        with pytest.raises(natterjack.OperationalError, match="in use"):
            natterjack.connect(tmp_path / "a.db")
    assert list(natterjack.connect(str(tmp_path / "a.db"))["t"]) == [(1,)]
    assert list(natterjack.connect(tmp_path / "a.db")["t"]) == [(1,)]  # the last was dropped, and so closed


def test_the_memory_limit():
    db = natterjack.connect(memory_limit=4 << 20)
    with pytest.raises(MemoryError):
        db.execute("CREATE TABLE t AS SELECT * FROM generate_series(1, 10000000)")
    assert db.execute("SELECT 1").fetchall() == [(1,)]


def test_closing(graph):
    graph["edge"].add((1, 2))
    cursor, edge = graph.execute("path(x, y)"), graph["edge"]
    graph.close()
    graph.close()
    assert cursor.fetchall() == [(1, 2)]
    for use in (lambda: graph.execute("path(x, y)"), lambda: len(edge), cursor.arrow, graph.begin):
        with pytest.raises(natterjack.ProgrammingError, match="closed"):
            use()


def test_a_connection_in_a_cycle_is_collected():
    def make():
        db = natterjack.connect()
        cursor = db.execute("a(1). ?- a(x).")
        db["a"].subscribe(lambda *_: (db, cursor))
        db.create_function("f", lambda: db, [], int)
        return weakref.ref(db)

    reference = make()
    gc.collect()
    assert reference() is None


def test_calls_leak_no_objects(db):
    db.execute("CREATE TABLE t(a TEXT, b DECIMAL(9,2), c TIMESTAMP, d INTERVAL)")
    db.execute(".type P = A {n: number} .decl r(p: P)")
    db.create_function("f", lambda text: text + "\udce9" if text else None, [str], str)
    row = ("é\udce9", Decimal("1.50"), datetime.now(timezone.utc), Months(1))

    def work():
        with db["t"].subscribe(lambda *_: None):
            db["t"].insert([row])
            db.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", [row])
            db.execute("SELECT f(a), * FROM t").fetchall()
            db.execute("SELECT b FROM t").__arrow_c_stream__()
            db["t"].delete([row, row])
        db["r"].add([Variant("A", (1000,))])
        assert list(db["r"]) and db["r"].columns
        for text, parameters in [("SELECT f(?)", [""]), ("SELECT nothing", ()), ("SELECT ?", [b""])]:
            try:
                db.execute(text, parameters)
            except (TypeError, natterjack.Error):
                continue
            raise AssertionError(text)

    counts = []
    for _ in range(2):
        for _ in range(500):
            work()
        gc.collect()
        counts.append((sys.getallocatedblocks(), sys.getrefcount(row)))
    assert counts[1][0] - counts[0][0] < 200 and counts[1][1] == counts[0][1]


@pytest.mark.parametrize("names", ["", "(a, b)", "(b, a)"])
@pytest.mark.parametrize("last", [(1, 2), ("1", 2.4)])
def test_executemany_of_many_rows_is_each_execute(db, names, last):
    def reused():
        row = [0, 0]
        for row[0] in range(300):
            yield row
        yield last

    db.execute("CREATE TABLE t(a INTEGER NOT NULL, b INTEGER); CREATE TABLE u(a INTEGER, b INTEGER)")
    assert db.executemany(f"INSERT INTO T{names} VALUES (?, ?)", reused()).rowcount == 301
    for row in reused():
        db.execute(f"INSERT INTO u{names} VALUES (?, ?)", row)
    with pytest.raises(natterjack.IntegrityError):
        db.executemany(f"INSERT INTO t{names} VALUES (?, ?)", [(1, 1)] * 300 + [(None, None)])
    assert sorted(db["t"]) == sorted(db["u"])


def test_executemany_of_many_facts(graph):
    graph.executemany("edge(?, ?).", [(i, i) for i in range(500)])
    graph.executemany("-edge(?, ?).", [(i, i) for i in range(1, 500)])
    assert list(graph["path"]) == [(0, 0)]


def test_a_short_row_gets_one_error_wherever_it_comes(db):
    db.execute("CREATE TABLE t(a INTEGER, b INTEGER)")
    for good_rows in (1, 300):
        with pytest.raises(natterjack.ProgrammingError, match="2 parameters, not 1"):
            db.executemany("INSERT INTO t VALUES (?, ?)", [(1, 2)] * good_rows + [(1,)])
        assert len(db["t"]) == 0


def test_broken_references_and_files_have_their_kinds(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    db.execute("CREATE TABLE p(id INTEGER PRIMARY KEY); CREATE TABLE c(id INTEGER REFERENCES p(id))")
    with pytest.raises(natterjack.IntegrityError):
        db.execute("INSERT INTO c VALUES (1)")
    (tmp_path / "r.csv").write_text('a,b\n"1,2\n')
    for text in ("SELECT * FROM read_csv('r.csv')", '.decl r(a: symbol) .input r(filename="r.csv", rfc4180=true)'):
        with pytest.raises(natterjack.DataError):
            db.execute(text)
    with pytest.raises(TypeError, match="expected rows"):
        db["p"].insert(tmp_path / "r.csv")
    assert (2**70,) not in db["p"]


def test_copy_of_a_query_is_sql(db, tmp_path):
    db.execute(f"copy (select 1, 2) to '{tmp_path}/out.csv'")
    assert (tmp_path / "out.csv").read_text() == "1,2\n"
