import natterjack
import pytest


@pytest.fixture
def db():
    with natterjack.connect(threads=2) as connection:
        yield connection


@pytest.fixture
def graph(db):
    db.execute("""
        .decl edge(x: number, y: number)
        .decl path(x: number, y: number)
        path(x, y) :- edge(x, y).
        path(x, z) :- path(x, y), edge(y, z).
    """)
    return db
