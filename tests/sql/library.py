"""Runs SQL through the C library."""

from __future__ import annotations

import ctypes
import datetime
import struct
from decimal import Decimal
from pathlib import Path
from typing import Any

Row = tuple[Any, ...]

SQL = 2
INTEGER, FLOAT, TEXT, NULL, BOOLEAN, DECIMAL, DATE, TIMESTAMP = 1, 3, 4, 6, 7, 8, 9, 10
DATUM = struct.Struct("iIqq16x")
EPOCH = datetime.datetime(1970, 1, 1)
DEFAULT_PATH = Path(__file__).resolve().parents[2] / "build" / "libnatterjack.so"


class Diagnostic(ctypes.Structure):
    _fields_ = (("status", ctypes.c_int), ("code", ctypes.c_char_p), ("message", ctypes.c_char * 512))


class SqlError(Exception):
    pass


def load(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    library.nj_last_error.restype = ctypes.POINTER(Diagnostic)
    library.nj_next_row.restype = ctypes.c_void_p
    return library


def decode(kind: int, scale: int, word: int, length: int) -> Any:
    if kind == NULL:
        return None
    if kind == FLOAT:
        return struct.unpack("d", struct.pack("q", word))[0]
    if kind == TEXT:
        return ctypes.string_at(word, length).decode()
    if kind == DECIMAL:
        return Decimal(word).scaleb(-scale)
    if kind == DATE:
        return EPOCH.date() + datetime.timedelta(days=word)
    if kind == TIMESTAMP:
        return EPOCH + datetime.timedelta(microseconds=word)
    return bool(word) if kind == BOOLEAN else word


class Database:
    def __init__(self, library: ctypes.CDLL, threads: int = 1) -> None:
        self.library = library
        self.handle = ctypes.c_void_p()
        options = ctypes.create_string_buffer(struct.pack("I", threads), 1024)  # the rest is zero
        self.check(library.nj_open(options, ctypes.byref(self.handle)))

    def check(self, status: int) -> None:
        if status:
            raise SqlError(self.library.nj_last_error(self.handle).contents.message.decode())

    def close(self) -> None:
        self.library.nj_close(self.handle)

    def run(self, text: str) -> list[Row]:
        cursor, width = ctypes.c_void_p(), ctypes.c_uint()
        self.check(self.library.nj_ask(self.handle, SQL, text.encode(), None, 0, ctypes.byref(cursor)))
        if not cursor:
            return []
        self.library.nj_cursor_columns(cursor, ctypes.byref(width))
        rows = []
        while address := self.library.nj_next_row(cursor):
            data = ctypes.string_at(address, width.value * DATUM.size)
            rows.append(tuple(decode(*fields) for fields in DATUM.iter_unpack(data)))
        self.library.nj_close_cursor(cursor)
        return rows
