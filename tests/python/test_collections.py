import enum
import random
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple

import natterjack
import pytest
from natterjack import Avg, Count, Max, Min, Sum


@dataclass(frozen=True)
class Student:
    first_name: str
    last_name: str
    grade: float = 0


def test_students(db):
    """The example of i3QL's paper."""
    tested, graded, events = [], [], []

    def is_sally(student):
        tested.append(student)
        return student.first_name == "Sally"

    students = db.collection(Student, virtual=True)
    sallies = students.where(is_sally).materialize()
    average = sallies.avg(lambda s: graded.append(s) or s.grade).materialize()
    average.subscribe(lambda added, removed: events.append((added, removed)))
    fields, tailor, joel = Student("Sally", "Fields", 1), Student("George", "Tailor", 4), Student("Sally", "Joel", 2)
    students.add(fields)
    students.add(tailor)
    assert events == [([1.0], [None])]
    students.add(joel)

    assert set(sallies) == {fields, joel} and len(sallies) == 2 and joel in sallies and average.one() == 1.5
    assert tested == [fields, tailor, joel] and graded == [fields, joel]
    assert [row[3] for row in db._engine.list_relations() if row[1] == "virtual table"] == [-1]
    for read in (
        list,
        len,
        lambda q: q.count().one(),
        lambda q: q.subscribe(print),
        lambda q: q.distinct().materialize(),
    ):
        with pytest.raises(natterjack.ProgrammingError, match="virtual"):
            read(students)

    students.update(joel, replace(joel, first_name="Billy"))
    assert list(sallies) == [fields] and average.one() == 1
    with pytest.raises(natterjack.ProgrammingError, match="never inserted"):
        students.remove(joel)


def test_a_virtual_collection_keeps_only_what_its_views_need(db):
    numbers = db.collection(int, virtual=True)
    sums = numbers.group_by(lambda n: n % 10).sum(lambda n: n).materialize()
    rare = numbers.where(lambda n: n % 10_000 == 0).materialize()
    used = []
    for start in range(0, 200_000, 2000):
        numbers.add_all(range(start, start + 2000))
        used.append(db.memory_used)
    assert dict(sums) == {k: sum(range(k, 200_000, 10)) for k in range(10)} and len(rare) == 20
    assert max(used[50:]) < 1.2 * max(used[:50])


class Edge(NamedTuple):
    source: int
    target: int


def closure(pairs):
    found = set(pairs)
    while more := {(a, d) for a, b in found for c, d in pairs if b == c} - found:
        found |= more
    return found


def groups(edges):
    return {source: [e.target for e in edges if e.source == source] for source, _ in edges}.items()


def source(edge):
    return edge.source


def target(edge):
    return edge.target


# Each query, and what it should give for two lists.
QUERIES = [
    (
        lambda a, b: a.where(lambda e: e.source).select(lambda e: 6 // e.source).where(lambda n: n > 1),
        lambda a, b: [6 // e.source for e in a if 0 < e.source < 4],
    ),
    (lambda a, b: a.join(b, target, source), lambda a, b: [(x, y) for x in a for y in b if x.target == y.source]),
    (
        lambda a, b: a.join(a, lambda e: e.target / 1, source, lambda x, y: 6 // (x.target == y.source)),
        lambda a, b: [6 for x in a for y in a if x.target == y.source],
    ),
    (lambda a, b: a.select(source).product(b), lambda a, b: [(x.source, y) for x in a for y in b]),
    (lambda a, b: a.matching(b, target, source), lambda a, b: [x for x in a if x.target in map(source, b)]),
    (lambda a, b: a.not_matching(b, target, source), lambda a, b: [x for x in a if x.target not in map(source, b)]),
    (lambda a, b: a.select(source).distinct(), lambda a, b: set(map(source, a))),
    (lambda a, b: (a | b) - (a & b), lambda a, b: set(a) ^ set(b)),
    (lambda a, b: a.union(b, all=True), lambda a, b: a + b),
    (lambda a, b: a.intersection(b, all=True), lambda a, b: Counter(a) & Counter(b)),
    (lambda a, b: a.difference(b, all=True), lambda a, b: Counter(a) - Counter(b)),
    (lambda a, b: a.closure(source, target), lambda a, b: closure(a)),
    (
        lambda a, b: a.recurse(lambda paths: paths.join(a, target, source, lambda p, e: Edge(p.source, e.target))),
        lambda a, b: closure(a),
    ),
    (
        lambda a, b: a.recurse(
            lambda paths: paths.join(paths, target, source, lambda p, q: Edge(p.source, q.target))
        ).count(),
        lambda a, b: [len(closure(a))],
    ),
    (
        lambda a, b: a.group_by(source).aggregate(Count(), Sum(target), Avg(target), Min(target), Max(target)),
        lambda a, b: [(k, len(v), sum(v), sum(v) / len(v), min(v), max(v)) for k, v in groups(a)],
    ),
    (
        lambda a, b: a.where(target).aggregate(
            Count(), Count(lambda e: e.source or None), Sum(lambda e: e.target / 4), Max()
        ),
        lambda a, b: [
            (
                len(c := list(filter(target, a))),
                sum(map(bool, map(source, c))),
                sum(map(target, c)) / 4 or None,
                max(c, default=None),
            )
        ],
    ),
    (
        lambda a, b: a.group_by(source).count().where(lambda pair: pair[1] > 1).count(),
        lambda a, b: [sum(len(v) > 1 for _, v in groups(a))],
    ),
]


@pytest.mark.parametrize("virtual", [False, True])
@pytest.mark.parametrize(("query", "model"), QUERIES)
def test_views_follow_random_changes(db, query, model, virtual):
    generator = random.Random(7)
    collections, lists = [db.collection(Edge, virtual=virtual) for _ in "ab"], [[], []]
    view = query(*collections).materialize()
    heard = Counter(view)
    view.subscribe(lambda added, removed: (heard.update(added), heard.subtract(removed)))
    for turn in range(60):
        with db.transaction():
            for _ in range(3):
                side = generator.randrange(2)
                collection, items = collections[side], lists[side]
                new = Edge(generator.randrange(5), generator.randrange(5))
                if generator.randrange(16) >= len(items):
                    collection.add(new)
                    items.append(new)
                elif generator.randrange(3):
                    collection.remove(items.pop(generator.randrange(len(items))))
                else:
                    collection.update(items.pop(), new)
                    items.append(new)
        assert Counter(view) == Counter(model(*lists)) == +heard
        assert virtual or turn % 10 or Counter(query(*collections)) == +heard


@pytest.mark.parametrize(
    "query",
    [
        lambda items, key: items.join(items, key, abs),
        lambda items, key: items.join(items, abs, key),
        lambda items, key: items.not_matching(items, abs, key),
        lambda items, key: items.product(items.where(key)),
        lambda items, key: items.closure(key, abs),
        lambda items, key: items.group_by(key).aggregate(Count(), Avg(), Min()),
    ],
)
def test_a_function_is_called_once_for_each_item(db, query):
    calls = []
    items = db.collection(int, range(30))
    view = query(items, lambda n: calls.append(n) or n).materialize()
    items.add(30)
    items.remove(0)
    list(view)
    assert sorted(calls) == list(range(31))


class Colour(enum.Enum):
    RED = 1


@dataclass(slots=True)
class Anything:
    value: object
    made: list = field(default_factory=list)

    def __post_init__(self):
        self.made.append("once")


def test_items_come_back_equal_and_are_copies(db):
    values = [None, True, 2**70, 0.1, float("inf"), "", "a\t'\"\0🐸\udce9", b"\xff", Decimal("1.50"), Colour.RED]
    values += [
        date.min,
        datetime(2020, 1, 1),
        timedelta(-1),
        (),
        [1, (2,)],
        {"b": 1, "a": {2}},
        Edge(1, 2),
        Student("a", "b"),
    ]
    items = [Anything(value) for value in values]
    things = db.collection(Anything, items)
    assert [(item, type(item.value)) for item in things] == [(item, type(item.value)) for item in items]
    assert Anything({"a": {2}, "b": 1}) in things and Anything(Decimal("1.5")) in things
    assert Anything(Student("a", "b", 0.0)) in things
    items[0].value = "changed"
    with pytest.raises(KeyError):
        things.remove(items[0])
    for bad in (Anything(object()), Student("a", "b")):
        with pytest.raises(TypeError):
            things.add(bad)


@pytest.mark.parametrize(
    "values",
    [
        [-1e300, -10, -9.5, Decimal("-1.25"), -1, -0.12, -0.1, 0, 1e-300, 1, 1.5, 10, 2**70, float("inf")],
        ["", "\0", "a", "a b", "ab", "é"],
        [(), (1,), (1, "a"), (1, "b"), (1.5,), (10,)],
        [timedelta(-1), timedelta(0), timedelta(microseconds=1)],
    ],
)
def test_extremes_are_in_pythons_order(db, values):
    items = db.collection(object, values)
    extremes = items.aggregate(Min(), Max()).materialize()
    for value in values:
        assert extremes.one() == (value, values[-1])
        items.remove(value)
    assert extremes.one() == (None, None)


def test_times_of_day_have_extremes(db):
    times = db.collection(time, [time(9, 30), time(10), time(9, 30, 0, 5)])
    assert times.aggregate(Min(), Max()).one() == (time(9, 30), time(10))


def test_sums_are_exact(db):
    assert db.collection(Decimal, [Decimal("0.1"), Decimal("-2.35")]).sum().one() == Decimal("-2.25")
    assert db.collection(int, [2**62, 1]).sum().one() == 2**62 + 1
    floats = db.collection(float, [1e100, 0.1])
    total = floats.sum().materialize()
    floats.remove(1e100)
    assert total.one() == 0.1


def test_a_failing_function_undoes_the_change(db):
    numbers = db.collection(int)
    inverses = numbers.select(lambda n: 1 / n).materialize()
    with pytest.raises(ZeroDivisionError):
        numbers.add_all([2, 0])
    assert not numbers and not inverses and not numbers.distinct()
    inverses.drop()
    numbers.add(0)


def test_collections_stay_in_one_database_in_memory(db, tmp_path):
    with pytest.raises(natterjack.ProgrammingError, match="different connections"):
        db.collection(int).union(natterjack.connect().collection(int))
    for refused in (lambda: db.save(tmp_path / "a.db"), lambda: natterjack.connect(tmp_path / "b.db").collection(int)):
        with pytest.raises(natterjack.NotSupportedError):
            refused()


def test_a_notebook_shows_fields_as_columns(db):
    assert "<th>last_name</th><th>grade</th></tr></thead><tbody><tr><td>&lt;a&gt;</td>" in (
        db.collection(Student, [Student("<a>", "b")])._repr_html_()
    )
