"""The Python functions behind one database's collections, which SQL calls by number through a single function."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable

from ._engine import Database
from .encoding import Codec
from .functions import add_function

# Takes the texts of a row, and gives the text that it becomes, or "" to drop it.
Step = Callable[[str, str], str]


class Steps:
    def __init__(self, engine: Database) -> None:
        self.codec = Codec()
        self.of_views: dict[str, tuple[Step, ...]] = {}  # the others last only as long as their queries
        self._numbers = itertools.count(1)
        self._by_number: weakref.WeakValueDictionary[int, Step] = weakref.WeakValueDictionary()
        by_number = self._by_number

        def apply(number: int, a: str, b: str) -> str:
            """The planner may pass a dropped row on before it filters it out."""
            return by_number[number](a, b) if a and b else ""

        add_function(engine, "collection_step", apply, None, None, 0)

    def new_name(self, kind: str) -> str:
        return f"_{kind}_{next(self._numbers)}"

    def sql(self, step: Step, source: str) -> str:
        """The column `v` that the step makes of the columns `a` and `b` of `source`. The caller must keep the step."""
        number = next(self._numbers)
        self._by_number[number] = step
        return f"SELECT v FROM (SELECT collection_step({number}, a, b) AS v FROM ({source}) AS s) AS s WHERE v <> ''"
