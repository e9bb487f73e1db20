"""Exceptions and warnings, in the hierarchy of the DB-API."""

from __future__ import annotations

import os
import sys
import warnings
from types import FrameType

# The fields of an nj_diagnostic, in order.
Diagnostic = tuple[int, str, bytes, bytes, bytes, int, int, bytes, int, int]


class _Report(Exception):
    code = ""  # stable, such as "unbound-variable"
    message = ""
    hint = ""
    file = ""  # "query" for a text that was given to `execute`
    line: int | None = None  # from 1
    column: int | None = None  # from 1
    excerpt = ""  # the source line, and under it a mark

    def __init__(self, message: str = "") -> None:
        super().__init__(message)
        self.message = message

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        lines = (
            f"{place}: {self.message}" if place else self.message,
            self.excerpt,
            self.hint and f"hint: {self.hint}",
        )
        return "\n".join(line for line in lines if line)


class Error(_Report):
    """Any failure of Natterjack's. It has a `code`, a `message`, a `hint`, and a `file`, `line` and `column`."""


class EngineWarning(_Report, UserWarning):
    """A likely mistake, with the same attributes as an `Error`."""


class InterfaceError(Error):
    """Never raised; the DB-API asks for it."""


class DatabaseError(Error):
    """A failure inside the database."""


class InternalError(DatabaseError):
    """Never raised; the DB-API asks for it."""


class ProgrammingError(DatabaseError):
    """A statement or a call is wrong."""


class UnknownRelation(ProgrammingError, KeyError):
    """There is no relation, table or view of that name."""


class DataError(DatabaseError):
    """A value does not fit, or cannot be computed."""


class IntegrityError(DatabaseError):
    """A key, a CHECK or a NOT NULL would be broken."""


class NotSupportedError(DatabaseError):
    """Natterjack lacks that feature or type."""


class OperationalError(DatabaseError):
    """A file cannot be used, or the work cannot go on."""


class OutOfMemory(OperationalError, MemoryError):
    """The memory limit was reached, or the system has no more."""


class Interrupted(OperationalError):
    """`Connection.interrupt` stopped the call."""


class SubscriberError(Error):
    """A subscriber raised the exception that is this one's cause. The commit stands."""


_BY_STATUS: dict[int, type[Error]] = {2: OperationalError, 3: OutOfMemory, 4: Interrupted}
_BY_CODE: dict[str, type[Error]] = {
    code: kind
    for kind, codes in (
        (UnknownRelation, "unknown-relation"),
        (IntegrityError, "duplicate-key check-failed not-null foreign-key"),
        (
            DataError,
            "type-mismatch out-of-range overflow undefined-result bad-value null-value unwritable-value "
            "bad-encoding bad-line-ends bad-header bad-row ragged-row bad-quoting bad-json",
        ),
        (NotSupportedError, "unsupported feature-off"),
        (OperationalError, "aborted not-a-state state-damaged state-version state-mismatch"),
    )
    for code in codes.split()
}


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def _fill(report: _Report, diagnostic: Diagnostic) -> None:
    _, report.code, _, hint, file, line, column, excerpt, mark_start, mark_length = diagnostic
    report.hint, report.file, report.line = _text(hint), os.fsdecode(file), line or None
    before, marked = _text(excerpt[:mark_start]), _text(excerpt[mark_start : mark_start + mark_length])
    report.excerpt = f"    {_text(excerpt)}" if excerpt else ""
    if column:
        report.column = column - mark_start + len(before)  # the library counts bytes
    if column and excerpt:
        margin = "".join(letter if letter == "\t" else " " for letter in before)
        report.excerpt += f"\n    {margin}^{'~' * (len(marked) - 1)}"


def make_error(diagnostic: Diagnostic, failure: BaseException | None = None) -> BaseException:
    """What to raise for a failed call, in which `failure` was the last exception of a user's function."""
    status, code, message = diagnostic[:3]
    if failure is not None and (code == "callback-failed" or b"gave no result" in message):
        return failure
    error = (_BY_STATUS.get(status) or _BY_CODE.get(code, ProgrammingError))(_text(message))
    _fill(error, diagnostic)
    return error


def misuse(message: str, code: str = "misuse") -> Error:
    error = _BY_CODE.get(code, ProgrammingError)(message)
    error.code = code
    return error


def warn(diagnostic: Diagnostic) -> None:
    warning = EngineWarning(_text(diagnostic[2]))
    _fill(warning, diagnostic)
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(warning, stacklevel=level)
