"""Python's functions as those of SQL and Datalog."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Sequence

from ._engine import Database

# As nj_data_type numbers them. Annotations may be strings.
_TYPES: dict[object, int] = {int: 1, "int": 1, float: 3, "float": 3, str: 4, "str": 4, bool: 7, "bool": 7}


def _type_of(annotation: object, what: str) -> int:
    if annotation not in _TYPES:
        found = "has no annotation" if annotation is inspect.Parameter.empty else f"is {annotation!r}"
        raise TypeError(f"{what} {found}, and must be int, float, str or bool")
    return _TYPES[annotation]


def add_function(
    engine: Database,
    name: str,
    function: Callable[..., object],
    parameters: Sequence[type] | None,
    returns: type | None,
    version: int | None,
) -> None:
    """Without a version, what a file has saved of the function's results is never trusted."""
    if not callable(function):
        raise TypeError(
            f"expected a name, a function and its types, and not {type(function).__name__} for the function"
        )
    annotations: Sequence[object] | None = parameters
    if annotations is None:
        declared = inspect.signature(function).parameters.values()
        annotations = [each.annotation for each in declared if each.kind <= each.VAR_POSITIONAL]
    types = bytes(_type_of(each, f"parameter {i + 1} of {name}") for i, each in enumerate(annotations))
    result = _type_of(returns or inspect.signature(function).return_annotation, f"the result of {name}")
    if _TYPES[bool] in types:
        raise TypeError(f"only the result of {name} may be bool")
    if version is None:
        version = int.from_bytes(os.urandom(8), "little")
    if result == _TYPES[bool] and types:
        engine.add_function(name, function, types, result, version, True)
    engine.add_function(name, function, types, result, version, False)
