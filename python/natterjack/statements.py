"""Tells SQL from Datalog, cuts a script into statements, and prepares each to be run."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Literal

from ._engine import Database, Query, Rows, statement_length
from .errors import Error, misuse

Language = Literal["sql", "datalog", "datatoad"]
Parameters = Sequence[object] | Mapping[str, object]

LANGUAGES: dict[str, int] = {"datalog": 0, "datatoad": 1, "sql": 2}
SQL = LANGUAGES["sql"]
INSERT, DELETE, REPLACE = range(3)  # as nj_change numbers them

_SPACE = re.compile(rb"(?:\s+|--[^\n]*|//[^\n]*|/\*.*?\*/)*", re.S)
_VERBS = (
    rb"select|with|values|table|create|drop|insert|update|delete|truncate|copy"
    rb"|begin|start|commit|rollback|explain|alter"
)
# A relation may be named `copy` too, but is then followed by its bracket; `values(1)` is one only if a rule ends there.
_SQL_START = re.compile(
    rb"(?:%s)\b(?![.?]|\s*\()|(?:select|values|explain)\s*\((?![^;]*?\)\s*(?::-|\.(?:\s|$)))"
    rb"|(?:copy\s*\(\s*(?!\w+\s*[,)])|[(\s]+)(?:select|values|with)\b" % _VERBS,
    re.I,
)
_DATALOG_START = re.compile(rb"[-+.?#!:]|[\w.?]+\s*[(=<]")
FACT_OF_PARAMETERS = re.compile(rb"([-+]?)\s*([\w.]+)\s*\(\s*\?(?:\s*,\s*\?)*\s*\)\s*\.\s*")
_STRING = re.compile(rb'"(?:[^"\\]|\\.)*"')
_ATOM_OF_VALUES = re.compile(rb'[\w.]+\s*\((?:[-\s,.?"]|\d)*\)\s*')
_DIRECTIVE_OF_PREPROCESSOR = re.compile(rb"#(?:\\\r?\n|[^\n])*")
_NAMED_PARAMETER = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|::|(?<!\w)[:$]([^\W\d]\w*)""", re.S)


def language_number(language: Language) -> int:
    if language not in LANGUAGES:
        raise ValueError(f"the language is one of {', '.join(LANGUAGES)}, and not {language!r}")
    return LANGUAGES[language]


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def to_bytes(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"expected the text of a statement, and not {type(text).__name__}")
    return text.removeprefix("\ufeff").encode(errors="surrogateescape")


def number_parameters(text: str) -> tuple[str, list[str]]:
    """Writes `$1` for `:name` or `$name`, and gives the names in order."""
    names: dict[str, int] = {}

    def number(match: re.Match[str]) -> str:
        return f"${names.setdefault(match[1], len(names) + 1)}".ljust(len(match[0])) if match[1] else match[0]

    return _NAMED_PARAMETER.sub(number, text), list(names)


def order_parameters(names: list[str], parameters: Parameters) -> list[object]:
    if not isinstance(parameters, Mapping):
        raise TypeError(f"expected a mapping of parameters, and not {type(parameters).__name__}")
    if missing := [name for name in names if name not in parameters]:
        raise misuse(f'there is no value for the parameter "{missing[0]}"', "bad-parameter")
    return [parameters[name] for name in names]


class Action:
    """A statement that is not one of the library's prepared queries, with the same two methods."""

    def __init__(self, act: Callable[[Sequence[object]], Rows | int | None], takes_parameters: bool = False) -> None:
        self._act, self._takes_parameters = act, takes_parameters

    def run(self, parameters: Sequence[object]) -> Rows | int:
        if len(parameters) and not self._takes_parameters:
            raise misuse(
                "parameters need one statement: SQL, a query as in ?- path(?, y). or a fact as in edge(?, ?).",
                "bad-parameter",
            )
        result = self._act(parameters)
        return -1 if result is None else result

    def run_each(self, all_parameters: Iterable[Sequence[object]]) -> int:
        for parameters in all_parameters:
            self.run(parameters)
        return -1


Statement = Query | Action
_Kind = Literal["sql", "query", "program", "delete"]


def _skip_space(text: bytes, at: int) -> int:
    match = _SPACE.match(text, at)
    return match.end() if match else at


def _is_rule(unfinished: bytes) -> bool:
    """An atom of values alone could be a question, or a fact that would silently not be added."""
    bare = _STRING.sub(b'""', unfinished)
    if _ATOM_OF_VALUES.fullmatch(bare):
        raise misuse('end this with "." to add the fact, or begin it with "?-" to ask whether it holds', "syntax")
    return b":-" in bare


def _next_statement(text: bytes, start: int, language: int | None, follows_program: bool) -> tuple[_Kind, int]:
    """Its kind and its end. The last need not have its semicolon, nor a query its point."""
    if (
        language is None
        and not _SQL_START.match(text, start)
        and (follows_program or _DATALOG_START.match(text, start))
    ):
        language = LANGUAGES["datalog"]
    if language is None or language == SQL:
        length = statement_length(text, start, SQL)
        return "sql", start + length if length else len(text)
    if directive := _DIRECTIVE_OF_PREPROCESSOR.match(text, start):
        return "program", directive.end()
    sign = 2 if text.startswith(b"?-", start) else int(text.startswith((b"+", b"-"), start))
    length = statement_length(text, start + sign, language)
    end = start + sign + length if length else len(text)
    if sign == 2 or not (length or sign or follows_program or text.startswith(b".", start) or _is_rule(text[start:])):
        return "query", end
    return "delete" if text.startswith(b"-", start) else "program", end


def _split(text: bytes, language: int | None) -> Iterator[tuple[_Kind, int, bytes]]:
    """Each statement's kind, start and text, with spaces for its sign. Rules that follow each other are one program."""
    blanked = bytearray(text)
    last: _Kind | None = None
    first = end = 0
    while (start := _skip_space(text, end)) < len(text):
        kind, next_end = _next_statement(text, start, language, last == "program")
        if last and not kind == last == "program":
            yield last, first, bytes(blanked[first:end])
            first = end
        sign = 0 if kind == "sql" else 2 if text.startswith(b"?-", start) else int(text[start] in b"+-")
        # Comments may be those of the other language.
        blanked[end : start + sign] = re.sub(rb"[^\n\t]", b" ", text[end : start + sign])
        last, end = kind, next_end
    if last:
        yield last, first, bytes(blanked[first:end])


def _prepare_one(engine: Database, kind: _Kind, text: bytes, dialect: int) -> Statement:
    if kind in ("sql", "query"):
        return engine.prepare(text, SQL if kind == "sql" else dialect)
    if kind == "delete":
        return Action(lambda _: engine.delete_facts(text, dialect))

    def add(_: Sequence[object]) -> None:
        engine.add_rules(text + b"\n", dialect)

    return Action(add)


def prepare(engine: Database, source: str, language: Language | None) -> Statement:
    text = to_bytes(source)
    if b"\0" in text:
        raise misuse("the statement has a NUL character", "syntax")
    given = None if language is None else language_number(language)
    dialect = given or LANGUAGES["datalog"]
    if given != SQL and (fact := FACT_OF_PARAMETERS.fullmatch(text, _skip_space(text, 0))):
        name, deletes = fact[2].decode(), fact[1] == b"-"
        return Action(lambda row: engine.change_row(name, *((row, None) if deletes else (None, row))), True)
    parts = list(_split(text, given))
    if len(parts) == 1:
        return _prepare_one(engine, parts[0][0], parts[0][2], dialect)

    def run_script(_: Sequence[object]) -> Rows | int:
        result: Rows | int = -1
        for kind, start, part in parts:
            try:
                result = _prepare_one(engine, kind, part, dialect).run(())
            except Error as error:
                _relocate(error, text[:start].decode(errors="replace"))
                raise
        return result

    return Action(run_script)


def _relocate(error: Error, before: str) -> None:
    """Makes a place in a statement a place in its script."""
    if error.file != "query" or not error.line:
        return
    if error.line == 1 and error.column:
        error.column += len(before.rpartition("\n")[2])
    error.line += before.count("\n")


class Cache:
    """Prepared statements by their text. A statement is taken out while it runs, so no two threads share one."""

    MOST_STATEMENTS = 256
    MOST_LETTERS = 10_000

    def __init__(self, engine: Database) -> None:
        self._engine = engine
        self._idle: dict[tuple[str, Language | None], Statement] = {}

    def take(self, text: str, language: Language | None) -> Statement:
        return self._idle.pop((text, language), None) or prepare(self._engine, text, language)

    def give_back(self, text: str, language: Language | None, statement: Statement) -> None:
        if len(self._idle) >= self.MOST_STATEMENTS:
            self.clear()
        if len(text) <= self.MOST_LETTERS:
            self._idle[text, language] = statement

    def clear(self) -> None:
        self._idle.clear()
