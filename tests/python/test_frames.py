import gc
import math
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import natterjack
import numpy
import pandas
import polars
import pyarrow as pa
import pytest

TEXTS = ["", "short", None, "exactly 12 b", "longer than twelve bytes: é🐸", "a\0b"]
INSTANTS = [datetime(1969, 7, 20, 20, 17, 40), None, datetime(2200, 1, 1)]
DECIMALS = [Decimal("-1.25"), None, Decimal("1234567.00")]
ARRAYS = [
    *(pa.array([-(2 ** (bits - 1)), None, 2 ** (bits - 1) - 1], f"int{bits}") for bits in (8, 16, 32, 64)),
    *(pa.array([0, None, min(2**bits, 2**63) - 1], f"uint{bits}") for bits in (8, 16, 32, 64)),
    *(pa.array([-1.5, None, math.inf, 2**-24], "double").cast(kind) for kind in ("halffloat", "float", "double")),
    pa.array([True, None, False, True, True]),
    pa.array([None, None]),
    *(pa.array(TEXTS, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())),
    *(
        pa.array(DECIMALS, kind)
        for kind in (pa.decimal32(9, 2), pa.decimal64(12, 2), pa.decimal128(38, 2), pa.decimal256(50, 2))
    ),
    *(pa.array([date(1, 1, 1), None, date(9999, 12, 31)], kind) for kind in (pa.date32(), pa.date64())),
    *(pa.array(INSTANTS, pa.timestamp(unit)) for unit in ("s", "ms", "us", "ns")),
    *(pa.array([timedelta(seconds=-90061), None], pa.duration(unit)) for unit in ("s", "ms", "us", "ns")),
    pa.array(TEXTS).dictionary_encode(),
    pa.DictionaryArray.from_arrays(pa.array([200, 0, None, 1], "uint8"), pa.array([9, 5, None, *range(300)]).slice(1)),
]


@pytest.mark.parametrize("array", ARRAYS, ids=lambda array: str(array.type))
@pytest.mark.parametrize("is_chunked", [False, True])
def test_every_type_goes_in_and_out_at_any_offset(db, array, is_chunked):
    long = pa.concat_arrays([array] * 700)
    column = pa.chunked_array([long.slice(3, 9), long.slice(5, 0), long.slice(11)] if is_chunked else [long.slice(11)])
    table = db.create_table("t", pa.table({"id": range(len(column)), "v": column}))
    expected = list(enumerate(column.to_pylist()))
    assert sorted(table) == expected
    back = db.execute("SELECT * FROM t ORDER BY id").arrow()
    back.validate(full=True)
    assert back["v"].to_pylist() == column.to_pylist()


def test_a_struct_array_has_an_offset_of_its_own(db):
    rows = pa.StructArray.from_arrays([pa.array([0, 1, None, 3]).slice(1), pa.array(["a", "b", "c"])], ["n", "s"])
    assert set(db.create_table("t", pa.chunked_array([rows.slice(1)]))) == {(None, "b"), (3, "c")}
    with pytest.raises(natterjack.DataError, match="null"):
        db.create_table("u", pa.chunked_array([pa.array([{"n": 1}, None])]))


def test_more_rows_than_one_array_holds(db):
    numbers = numpy.arange(1_100_000)
    frame = pa.table(
        {
            "n": numbers,
            "odd": pa.array(numbers % 2 == 1, mask=numbers % 7 == 0),
            "s": pa.array(numbers % 9).cast("large_string"),
        }
    )
    back = db.create_table("t", frame).arrow()
    back.validate(full=True)
    assert back["n"].num_chunks > 1 and back.equals(frame)


@pytest.mark.parametrize(
    "array",
    [
        pa.array([[1]]),
        pa.array([{"a": 1}]),
        pa.array([b"x"]),
        pa.array([time(1)]),
        pa.array([b"0123456789abcdef"], pa.uuid()),
        pa.array(pandas.period_range("2020", periods=1, freq="D")),
        pa.array([Decimal("1E-19")]),
        pa.array([Decimal(10**18)]),
        pa.array([Decimal(2**64)]),
        pa.array([2**63], "uint64"),
        pa.array([1], pa.timestamp("ns")),
        pa.array([2**62], pa.timestamp("s")),
        pa.array([2**30], pa.date32()),
        pa.array([(1, 1, 0)], pa.month_day_nano_interval()),
    ],
    ids=lambda array: str(array.type),
)
def test_what_cannot_be_held_is_refused_by_name(db, array):
    with pytest.raises(natterjack.DatabaseError, match='"culprit"'):
        db.create_table("t", pa.table({"fine": [1], "culprit": array}))
    assert "t" not in db


def test_time_zones_nan_and_months(db):
    noon = datetime(2020, 1, 1, 12, tzinfo=timezone.utc)
    months = pa.array([(14, 0, 0), (0, 2, 3000)], pa.month_day_nano_interval())
    frame = pa.table(
        {"at": pa.array([noon] * 2, pa.timestamp("us", "Asia/Tokyo")), "x": [math.nan, None], "span": months}
    )
    table = db.create_table("t", frame)
    (at, x, span), (_, null, _) = table
    assert (at, math.isnan(x), null, span) == (datetime(2020, 1, 1, 12), True, None, natterjack.Months(14))
    assert table.arrow()["span"].to_pylist() == months.to_pylist()
    assert db.execute("SELECT 2.50::numeric AS d, NULL AS n").arrow().to_pylist() == [{"d": Decimal("2.5"), "n": None}]


def test_pandas(db):
    frame = pandas.DataFrame(
        {
            "Id": pandas.array([2**62 + 1, 5, None, 7], "Int64"),
            "kind": pandas.Categorical(["a", "b", None, "a"]),
            "x": [0.5, 1.0, math.nan, 2.0],
        }
    )
    back = db.create_table("t", frame.iloc[[0, 2, 3]]).df()
    assert list(back.columns) == ["Id", "kind", "x"]
    assert (back["Id"][0], back["kind"][2], str(back["Id"].dtype)) == (2**62 + 1, "a", "Int64")
    assert db.execute("SELECT count(*) FROM t WHERE x IS NULL").fetchone() == (1,)
    assert sorted(db.create_table("u", frame.groupby("kind", observed=True)[["x"]].sum())) == [("a", 2.5), ("b", 1.0)]
    assert list(db.create_table("v", pandas.Series([4], index=[9]))) == [(4,)]


def test_polars(db):
    frame = polars.DataFrame({"s": TEXTS, "n": range(6)}).with_columns(
        kind=polars.col("s").cast(polars.Categorical), span=polars.duration(seconds="n"), none=None
    )
    assert db.create_table("t", frame.slice(1)).pl().rows() == frame.slice(1).rows()
    assert db.execute("SELECT * FROM t WHERE false").pl().columns == frame.columns
    assert db.execute("SELECT count(s), count(n) FROM t").pl().columns == ["count", "count_1"]


def test_columns_are_matched_by_name_or_else_by_position(graph):
    edge = graph["edge"]
    edge.insert(pa.table({"Y": [2], "X": [1]}))
    edge.insert(pa.table({"source": [2.0], "target": pa.array([3], "uint8")}))
    assert sorted(edge) == [(1, 2), (2, 3)]
    for frame, message in [
        ({"y": [1], "z": [2]}, "not in its place"),
        ({"x": [1]}, "2 columns"),
        ({"x": [5, 6], "y": [1, None]}, '"y".*NULL'),
        ({"x": [5], "y": [0.5]}, '"y"'),
    ]:
        with pytest.raises(natterjack.DatabaseError, match=message):
            edge.insert(pa.table(frame))
    edge.delete(graph.execute("edge(x, y), x > 1"))
    assert list(edge) == [(1, 2)]


@pytest.mark.parametrize("columns", ["a INTEGER, b TEXT", "a INTEGER PRIMARY KEY, b TEXT", None])
def test_sync_commits_only_the_difference(db, columns):
    db.execute(f"CREATE TABLE t({columns})" if columns else ".decl t(a: number, b: symbol)")
    table, events = db["t"], []
    frame = pandas.DataFrame({"a": range(5000), "b": "same"})
    table.sync(frame)
    table.subscribe(lambda added, removed: events.append((added, sorted(removed))))
    table.sync(frame.sample(frac=1))
    frame.loc[7, "b"] = "new"
    table.sync(frame[1:])
    assert events == [([(7, "new")], [(0, "same"), (7, "same")])]


def test_bulk_rows_meet_constraints_views_and_rollback(db):
    db.execute("""CREATE TABLE plain(a INTEGER NOT NULL); CREATE TABLE keyed(a INTEGER UNIQUE);
        CREATE TABLE checked(a INTEGER CHECK (a > 0)); CREATE MATERIALIZED VIEW n AS SELECT count(*) FROM plain""")
    for name, last in [("plain", None), ("keyed", 1), ("checked", 0)]:
        with pytest.raises(natterjack.IntegrityError):
            db[name].insert(pa.table({"a": [*range(1, 3000), last]}))
        assert len(db[name]) == 0
    frame = pa.table({"a": [1] * 3000})
    db["plain"].insert(frame)
    db.execute("BEGIN; DELETE FROM plain")
    db["plain"].insert(frame)
    db.rollback()
    db["plain"].insert(frame)
    db["plain"].add([1])
    assert list(db["n"]) == [(6001,)]


def test_a_stream_may_read_the_database_or_fail(graph):
    def batches(fails):
        yield pa.record_batch({"x": [len(graph["edge"])], "y": [1]})
        if fails:
            raise ValueError("no more")

    schema = pa.schema({"x": "int64", "y": "int64"})
    with pytest.raises(natterjack.OperationalError, match="no more"):
        graph["edge"].insert(pa.RecordBatchReader.from_batches(schema, batches(True)))
    graph["edge"].insert(pa.RecordBatchReader.from_batches(schema, batches(False)))
    assert list(graph["edge"]) == [(0, 1)]


def test_memory_is_given_back_and_streams_outlive_the_database():
    gc.collect()
    before = pa.total_allocated_bytes()
    with natterjack.connect() as db:
        table = db.create_table("t", pa.table({"s": ["a", "b"] * 1000}))
        cursor = db.execute("SELECT * FROM t")
        cursor.fetchmany(5)
        assert len(cursor.arrow()) == len(cursor.arrow()) == 2000 and len(cursor.fetchall()) == 1995
        reader = pa.RecordBatchReader.from_stream(table)
    del db, table, cursor
    gc.collect()
    assert pa.total_allocated_bytes() == before
    assert reader.read_all()["s"].to_pylist() == ["a", "b"] * 1000


def test_records_have_no_arrow_form(db):
    db.execute(".type P = [n: number] .decl r(pair: P)")
    with pytest.raises(natterjack.NotSupportedError, match='"pair"'):
        db["r"].arrow()


def test_workers_share_out_many_numbers(db):
    numbers = numpy.arange(600_001)
    db.execute(".decl r(n: number, x: float)")
    db["r"].insert(pa.table({"n": numbers[::-1], "x": numbers[::-1] / 2}))
    assert db["r"].arrow().sort_by("n").equals(pa.table({"n": numbers, "x": numbers / 2}))
