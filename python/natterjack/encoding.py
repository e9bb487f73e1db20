"""Python's values as texts, so that the engine can store, compare and order them without knowing their types.

A text is JSON, in which any value but a number, a string, a bool or None is a list that begins with its class's number.
It is never empty and has no tab.
"""

from __future__ import annotations

import dataclasses
import itertools
import json
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from typing import Any, NamedTuple

from .values import plain

_SCALARS = frozenset((int, str, bool, type(None)))
_dump = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_load = json.JSONDecoder().raw_decode


class _Form(NamedTuple):
    number: int
    take_apart: Callable[[Any], Any]
    put_together: Callable[[list[Any]], Any]
    is_unordered: bool = False


def _in_utc(value: datetime) -> datetime:
    return value.astimezone(timezone.utc) if value.utcoffset() is not None else value


def _shortest(value: Decimal) -> str:
    text = f"{value or Decimal(0):f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _dataclass_form(number: int, kind: Any) -> _Form:
    """Neither __init__ nor __post_init__ is run again."""
    fields = [(field.name, field.type in (float, "float")) for field in dataclasses.fields(kind)]

    def take_apart(value: Any) -> list[Any]:
        parts = [getattr(value, name) for name, _ in fields]
        for at in floats:
            if type(parts[at]) is int:
                parts[at] = float(parts[at])
        return parts

    def put_together(parts: list[Any]) -> Any:
        value = object.__new__(kind)
        for (name, _), part in zip(fields, parts):
            object.__setattr__(value, name, part)
        return value

    floats = [at for at, (_, is_float) in enumerate(fields) if is_float]
    return _Form(number, take_apart, put_together)


def _form_of(number: int, kind: Any) -> _Form | None:
    if dataclasses.is_dataclass(kind):
        return _dataclass_form(number, kind)
    if kind in (tuple, list, set, frozenset):
        return _Form(number, iter, kind, kind in (set, frozenset))
    if kind is dict:
        return _Form(number, dict.items, dict, True)
    if issubclass(kind, tuple) and hasattr(kind, "_make"):
        return _Form(number, iter, getattr(kind, "_make"))  # noqa: B009
    if issubclass(kind, Enum):
        return _Form(number, lambda value: [value.value], lambda parts: kind(*parts))
    if kind is timedelta:
        return _Form(number, lambda value: [value.days, value.seconds, value.microseconds], lambda parts: kind(*parts))
    texts: dict[type, tuple[Callable[[Any], str], Callable[[str], Any]]] = {
        Decimal: (_shortest, Decimal),
        bytes: (bytes.hex, bytes.fromhex),
        date: (date.isoformat, date.fromisoformat),
        time: (time.isoformat, time.fromisoformat),
        datetime: (lambda value: _in_utc(value).isoformat(), datetime.fromisoformat),
    }
    if kind not in texts:
        return None
    write, read = texts[kind]
    return _Form(number, lambda value: [write(value)], lambda parts: read(*parts))


class Codec:
    """Knows the classes that it has met, so its texts mean nothing to another."""

    def __init__(self) -> None:
        self._forms: dict[type, _Form | None] = {}
        self._by_number: dict[int, _Form] = {}
        self._numbers = itertools.count()

    def encode(self, value: object) -> str:
        return _dump(self._flatten(value, False))

    def encode_key(self, value: object) -> str:
        """For comparing only: numbers that are equal have the same text, whatever their types."""
        return _dump(self._flatten(value, True))

    def decode(self, text: str) -> Any:
        flat = _load(text)[0]
        return self._restore(flat) if type(flat) is list else flat

    def _flatten(self, value: Any, is_key: bool) -> Any:
        kind = tuple if is_key and isinstance(value, tuple) else type(value)
        if is_key and kind in (bool, float, Decimal):
            exact = Decimal(value)
            return int(exact) if exact.is_finite() and exact == int(exact) else [-1, _shortest(exact)]
        if kind in _SCALARS:
            return value
        if kind is float:
            return value + 0.0  # which makes -0.0 zero
        if kind not in self._forms:
            if form := _form_of(next(self._numbers), kind):
                self._by_number[form.number] = form
            self._forms.setdefault(kind, form)
        if not (form := self._forms[kind]):
            return self._flatten(plain(value), is_key)
        parts = [part if type(part) in (int, str) else self._flatten(part, is_key) for part in form.take_apart(value)]
        return [form.number, *(sorted(parts, key=_dump) if form.is_unordered else parts)]

    def _restore(self, flat: list[Any]) -> Any:
        parts = [self._restore(part) if type(part) is list else part for part in flat[1:]]
        return self._by_number[flat[0]].put_together(parts)


_NINES_COMPLEMENT = str.maketrans("0123456789", "9876543210")


def _order_number(value: Decimal) -> str:
    if not value.is_finite():
        return "5" if value.is_nan() else "4" if value > 0 else "0"
    if not value:
        return "2"
    size = f"{value.adjusted() + 5_000_000:07}" + "".join(map(str, value.as_tuple().digits)).rstrip("0")
    return f"3{size}" if value > 0 else f"1{size.translate(_NINES_COMPLEMENT)}~"


def order_of(value: object) -> str:
    """A text that is ordered, by its bytes, as the value is. No such text begins another, or has a space."""
    if isinstance(value, int | float | Decimal):
        return _order_number(Decimal(value)) + "!"
    if isinstance(value, str | bytes):
        return (value.encode(errors="surrogatepass") if isinstance(value, str) else value).hex() + "!"
    if isinstance(value, datetime):
        return _in_utc(value).isoformat(timespec="microseconds") + "!"
    if isinstance(value, date):
        return value.isoformat() + "!"
    if isinstance(value, time):
        return order_of(datetime.combine(date(2000, 1, 2), value))
    if isinstance(value, timedelta):
        return order_of(value // timedelta(microseconds=1))
    if isinstance(value, tuple | list):
        return "".join("," + order_of(part) for part in value) + "!"
    if dataclasses.is_dataclass(value) and type(value).__lt__ is not object.__lt__:  # type: ignore
        return order_of([getattr(value, field.name) for field in dataclasses.fields(value) if field.compare])
    raise TypeError(f"values of type {type(value).__name__} cannot be ordered")
