import threading

import natterjack
import pytest


def test_functions_serve_both_languages(db):
    @db.function
    def shout(text: str, times: int) -> str:
        return text.upper() * times

    @db.function
    def is_odd(n: int) -> bool:
        return n % 2

    db.create_function("half", lambda x: x / 2, [float], float)
    assert db.execute("SELECT shout('é', 2), half(3), half(NULL) WHERE is_odd(1)").fetchall() == [("ÉÉ", 1.5, None)]
    db.execute('n(1). n(2). odd(@shout("a", x)) :- n(x), :is_odd(x). even(x) :- n(x), !:is_odd(x).')
    assert (list(db["odd"]), list(db["even"])) == ([("A",)], [(2,)])


def test_bad_functions_are_refused(db):
    with pytest.raises(TypeError, match="parameter 1 of f has no annotation"):
        db.create_function("f", lambda x: x)
    with pytest.raises(TypeError, match="the result of f"):
        db.create_function("f", lambda x: x, [int], list)
    for name, result, returns in [("a", None, int), ("b", "1", float), ("c", 1, str), ("d", 1.5, int)]:
        db.create_function(name, lambda result=result: result, [], returns)
        with pytest.raises(TypeError):
            db.execute(f"SELECT {name}()")
    with pytest.raises(natterjack.ProgrammingError, match="already"):
        db.create_function("a", lambda: 1, [], int)


def test_an_exception_reaches_the_caller_and_undoes_the_change(db):
    db.create_function("inverse", lambda n: 12 // n, [int], int)
    db.create_function("divides", lambda n: 12 % n == 0, [int], bool)
    db.execute("""CREATE TABLE t(n INTEGER); CREATE MATERIALIZED VIEW v AS SELECT inverse(n) FROM t;
        .decl n(x: number) .decl m(x: number) guarded(y) :- n(x), y = @inverse(x), x != 0.
        d(x) :- m(x), :divides(x).""")
    for name in ("t", "m"):
        with pytest.raises(ZeroDivisionError) as caught:
            db[name].insert([[3], [0]])
        assert caught.traceback[-1].name == "<lambda>" and len(db[name]) == 0
    db["n"].insert([[3], [0]])
    assert list(db["guarded"]) == [(4,)]


def test_a_function_may_not_use_its_database(db):
    db.create_function("asks", lambda: db.execute("SELECT 1").rowcount, [], int)
    db.create_function("closes", db.close, [], int)
    for name in ("asks", "closes"):
        with pytest.raises(natterjack.ProgrammingError, match="may not use|cannot be closed"):
            db.execute(f"SELECT {name}()")


def test_functions_run_on_the_callers_thread(db):
    threads = set()
    db.create_function("noted", lambda n: threads.add(threading.get_ident()) or n % 2, [int], bool)
    db.execute(".decl n(x: number, y: number) a(x) :- n(x, y), :noted(y). b(x, @noted(y)) :- n(x, y).")
    db["n"].insert((i, i) for i in range(100_000))
    assert db.execute("SELECT count(*) FROM n WHERE noted(y)").fetchone() == (50_000,) == (len(db["a"]),)
    assert db.execute("n(x, y), :noted(y)").rowcount == 50_000
    assert threads == {threading.get_ident()}


def test_saved_results_follow_a_changed_function(tmp_path):
    for factor in (2, 3):
        with natterjack.connect() as db:
            db.create_function("scale", lambda n, factor=factor: n * factor, [int], int)
            db.attach(tmp_path / "a.db")
            db.execute("CREATE MATERIALIZED VIEW IF NOT EXISTS v AS SELECT scale(5)")
            assert list(db["v"]) == [(5 * factor,)]
