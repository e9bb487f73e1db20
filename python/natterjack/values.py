"""The values that have no built-in type, and the conversions that the extension leaves to Python."""

from __future__ import annotations

import operator
import sys
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any, NamedTuple

Row = tuple[Any, ...]

_MOST_DIGITS = 18


class Variant(NamedTuple):
    """A value of an algebraic data type: Datalog's `$Pair(1, "a")` is `Variant("Pair", (1, "a"))`."""

    branch: str
    fields: Row = ()


class Months(NamedTuple):
    """An SQL interval of whole months, which a `timedelta` cannot hold."""

    months: int


def make_decimal(digits: int, scale: int) -> Decimal:
    return Decimal(f"{digits}E-{scale}")


def decimal_parts(value: object) -> tuple[int, int] | None:
    """The digits and the scale of a `Decimal`, whatever the context's precision; None for any other value."""
    if not isinstance(value, Decimal):
        return None
    if value.is_finite() and (not value or abs(value.adjusted()) <= _MOST_DIGITS):
        numerator, denominator = value.as_integer_ratio()
        written_scale = min(max(-int(value.as_tuple().exponent), 0), _MOST_DIGITS)
        for scale in range(written_scale, -1, -1):
            digits, rest = divmod(numerator * 10**scale, denominator)
            if not rest and abs(digits) < 10**_MOST_DIGITS:
                return digits, scale
    raise OverflowError(f"{value!r} does not fit in {_MOST_DIGITS} digits")


def _plain_time(value: datetime | timedelta) -> datetime | timedelta:
    if getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):
        raise ValueError(f"{value!r} has a fraction of a microsecond, so round it first")
    if isinstance(value, timedelta):
        return timedelta(value.days, value.seconds, value.microseconds)
    if value.utcoffset() is not None:
        value = value.astimezone(timezone.utc)
    return datetime.combine(value.date(), value.time())


def plain(value: Any) -> object:
    """The same value in one of the exact types that the extension knows."""
    pandas, numpy = sys.modules.get("pandas"), sys.modules.get("numpy")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if numpy and isinstance(value, numpy.datetime64 | numpy.timedelta64):
        if value.item() is None or not isinstance(value.item(), int):
            return value.item()
        rounded = value.astype(f"{value.dtype.char}8[us]")
        if rounded != value or isinstance(rounded.item(), int):
            raise ValueError(f"{value!r} is out of range, or has a fraction of a microsecond")
        return rounded.item()
    if numpy and isinstance(value, numpy.generic) and type(value.item()) in (bool, int, float, str):
        return value.item()
    if isinstance(value, datetime | timedelta):
        return _plain_time(value)
    if isinstance(value, date):
        return date.fromordinal(value.toordinal())
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, float):
        return float(value)
    if isinstance(value, tuple | list):
        return tuple(value)
    if hasattr(value, "__index__"):
        return int(operator.index(value))
    raise TypeError(f"a value of type {type(value).__name__} cannot be stored")
