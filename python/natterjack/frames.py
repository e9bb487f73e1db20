"""Rows as data frames, and as tables on a terminal or in a notebook."""

from __future__ import annotations

import html
import importlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from ._engine import Rows
from .errors import Error
from .values import Row

SHOWN_ROWS = 20
_SHOWN_LETTERS = 100


@runtime_checkable
class Frame(Protocol):
    """What pandas, Polars, PyArrow and DuckDB all offer: the Arrow PyCapsule interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def open_stream(frame: Frame) -> object:
    """An index of pandas is a column only if it has a name: filtering alone must not add one."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(frame, pandas.Series):
        frame = frame.to_frame()
    if pandas and isinstance(frame, pandas.DataFrame):
        named = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = (frame.reset_index(level=named) if named else frame).reset_index(drop=True)
    if not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError(f"expected a frame of pandas, Polars or PyArrow, and not {type(frame).__name__}")
    return frame.__arrow_c_stream__()


def _cell(value: object) -> str:
    text = "NULL" if value is None else str(value)
    text = text if len(text) <= _SHOWN_LETTERS else text[: _SHOWN_LETTERS - 1] + "…"
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


class Shown(ABC):
    """Shows its first rows as a table."""

    __slots__ = ()

    @abstractmethod
    def _head(self, most: int) -> tuple[Sequence[str], Sequence[Row], int]:
        """The columns' names, the first rows, and the number of all rows."""

    def _grid(self, most: int) -> tuple[list[list[str]], str]:
        names, rows, size = self._head(most)
        footer = f"{size:,} row{'' if size == 1 else 's'}" + (f", {len(rows)} shown" if len(rows) < size else "")
        return [[_cell(value) for value in row] for row in (names, *rows)], footer

    def show(self, rows: int = SHOWN_ROWS) -> None:
        """Prints the first rows as a table."""
        grid, footer = self._grid(rows)
        widths = [max(map(len, column)) for column in zip(*grid)]
        grid.insert(1, ["─" * width for width in widths])
        print(*("  ".join(map(str.ljust, line, widths)).rstrip() for line in grid), footer, sep="\n")

    def _repr_html_(self) -> str | None:
        try:
            (names, *rows), footer = self._grid(SHOWN_ROWS)
        except Error:  # there are no rows to show, so the notebook falls back on repr
            return None
        head = "".join(f"<th>{html.escape(name)}</th>" for name in names)
        body = "".join("<tr>" + "".join(f"<td>{html.escape(cell)}</td>" for cell in row) + "</tr>" for row in rows)
        # Those classes keep a notebook from reading what lies between two dollar signs as mathematics.
        return (
            '<table class="tex2jax_ignore mathjax_ignore">'
            f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table><p>{footer}</p>"
        )


class Tabular(Shown):
    """Has columns and rows, which it gives to any library that takes an Arrow stream."""

    __slots__ = ()

    @abstractmethod
    def _rows(self) -> Rows:
        """They may have been read in part, and are not to be read further."""

    @property
    def columns(self) -> list[str]:
        return [name for name, _, _ in self._rows().columns()]

    def _head(self, most: int) -> tuple[Sequence[str], Sequence[Row], int]:
        rows = self._rows().copy()
        return [name for name, _, _ in rows.columns()], rows.fetch(most), rows.size()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows().to_arrow()

    def arrow(self) -> Any:
        """All the rows as a `pyarrow.Table`."""
        return importlib.import_module("pyarrow").table(self)

    def pl(self) -> Any:
        """All the rows as a `polars.DataFrame`."""
        return importlib.import_module("polars").DataFrame(self)

    def df(self) -> Any:
        """All the rows as a `pandas.DataFrame`. A column of integers with NULLs is `Int64`, which keeps every digit."""
        pandas, table = importlib.import_module("pandas"), self.arrow()
        frame = table.to_pandas(date_as_object=False)
        exact = {"int64": pandas.Int64Dtype(), "bool": pandas.BooleanDtype()}
        for position, column in enumerate(table.columns):
            if column.null_count and str(column.type) in exact:
                frame.isetitem(position, exact[str(column.type)].__from_arrow__(column))
        return frame

    to_arrow, to_polars, to_pandas = arrow, pl, df
