"""What can be kept for each group of a collection. As in SQL, a value of None is passed over."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, ClassVar

from .encoding import Codec, order_of
from .values import make_decimal, plain

_DECIMAL_PLACES = 9


class Aggregate(ABC):
    """Splits each value into parts, has SQL aggregate each part, and makes its result of those totals."""

    _sql: ClassVar[Sequence[str]]  # for each part; "" stands for NULL in parts and in totals

    def __init__(self, of: Callable[[Any], object] | None = None) -> None:
        self._of = of

    def _parts(self, item: object, codec: Codec) -> Sequence[str]:
        value = self._of(item) if self._of else item
        return [""] * len(self._sql) if value is None else self._split(value, codec)

    @abstractmethod
    def _split(self, value: Any, codec: Codec) -> Sequence[str]: ...

    @abstractmethod
    def _result(self, totals: Sequence[str], codec: Codec) -> object: ...


class Count(Aggregate):
    """How many items there are, or how many of their values are not None."""

    _sql = ("COUNT({})",)

    def _parts(self, item: object, codec: Codec) -> Sequence[str]:
        return super()._parts(item, codec) if self._of else self._split(item, codec)

    def _split(self, value: Any, codec: Codec) -> Sequence[str]:
        return ("1",)

    def _result(self, totals: Sequence[str], codec: Codec) -> object:
        return int(totals[0])


class Sum(Aggregate):
    """The sum of ints, floats or Decimals, which does not drift as values come and go; None if there are none."""

    # Whole numbers, the fractions of Decimals, and floats.
    _sql: ClassVar[Sequence[str]] = ("SUM(CAST({} AS BIGINT))", "SUM(CAST({} AS BIGINT))", "SUM(CAST({} AS DOUBLE))")

    def _split(self, value: Any, codec: Codec) -> Sequence[str]:
        if type(value) not in (int, float, Decimal):
            value = plain(value)
        if isinstance(value, int):
            return str(int(value)), "", ""
        if isinstance(value, float):
            return "", "", repr(value)
        if not isinstance(value, Decimal):
            raise TypeError(f"values of type {type(value).__name__} cannot be summed")
        numerator, denominator = value.as_integer_ratio()
        scaled, rest = divmod(numerator * 10**_DECIMAL_PLACES, denominator)
        if rest:
            raise ValueError(f"{value!r} has more than {_DECIMAL_PLACES} places, so round it before it is summed")
        return *map(str, divmod(scaled, 10**_DECIMAL_PLACES)), ""

    def _result(self, totals: Sequence[str], codec: Codec) -> Any:
        whole, fraction, real = totals
        exact: Any = int(whole) if whole else None
        if fraction:
            exact = make_decimal(exact * 10**_DECIMAL_PLACES + int(fraction), _DECIMAL_PLACES)
        return float(real) + float(exact or 0) if real else exact


class Avg(Sum):
    """The mean; None if there are no values."""

    _sql = (*Sum._sql, *Count._sql)

    def _split(self, value: Any, codec: Codec) -> Sequence[str]:
        return *super()._split(value, codec), "1"

    def _result(self, totals: Sequence[str], codec: Codec) -> Any:
        total = super()._result(totals[:-1], codec)
        return None if total is None else total / int(totals[-1])


class _Extreme(Aggregate):
    def _split(self, value: Any, codec: Codec) -> Sequence[str]:
        text = codec.encode(value)
        return (f"{order_of(codec.decode(text))} {text}",)

    def _result(self, totals: Sequence[str], codec: Codec) -> object:
        return codec.decode(totals[0].partition(" ")[2]) if totals[0] else None


class Min(_Extreme):
    """The least of numbers, strings, dates, times or tuples of them; None if there are none."""

    _sql = ("MIN({})",)


class Max(_Extreme):
    """The greatest, likewise."""

    _sql = ("MAX({})",)
