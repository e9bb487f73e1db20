"""Natterjack: SQL and Datalog whose results are kept current as rows come and go.

>>> db = connect()
>>> db.execute("SELECT 6 * ?", [7]).fetchall()
[(42,)]
"""

from ._engine import version as __version__
from .aggregates import Aggregate, Avg, Count, Max, Min, Sum
from .collection import Collection, Groups, Query, View
from .connection import Connection, Rules, connect
from .cursor import Cursor
from .errors import (
    DatabaseError,
    DataError,
    EngineWarning,
    Error,
    IntegrityError,
    InterfaceError,
    InternalError,
    Interrupted,
    NotSupportedError,
    OperationalError,
    OutOfMemory,
    ProgrammingError,
    SubscriberError,
    UnknownRelation,
)
from .relation import Relation, Subscription
from .values import Months, Variant

apilevel = "2.0"
paramstyle = "qmark"
threadsafety = 2
Warning = EngineWarning

__all__ = [
    "Aggregate",
    "Avg",
    "Collection",
    "Connection",
    "Count",
    "Cursor",
    "DataError",
    "DatabaseError",
    "EngineWarning",
    "Error",
    "Groups",
    "IntegrityError",
    "InterfaceError",
    "InternalError",
    "Interrupted",
    "Max",
    "Min",
    "Months",
    "NotSupportedError",
    "OperationalError",
    "OutOfMemory",
    "ProgrammingError",
    "Query",
    "Relation",
    "Rules",
    "SubscriberError",
    "Subscription",
    "Sum",
    "UnknownRelation",
    "Variant",
    "View",
    "__version__",
    "connect",
]
