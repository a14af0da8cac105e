"""Finding and loading libtactus, and its structs.

No function has `argtypes`, which would double the cost of a call. So every argument that is not a C int is passed as
bytes, None or a ctypes object.
"""

import ctypes
import math
import os
import sysconfig
from collections.abc import Iterator
from ctypes import byref, c_bool, c_char, c_char_p, c_int, c_int64, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from ._errors import Error, InvalidError, error_for

VERSION = "0.1.0"  # TCT_VERSION

OK, TIMED_OUT, EMPTY, STALE = 0, 18, 19, 23  # of enum tct_status, whose numbers never change
NOW = -1
FORMAT_JSON = 1

# The library waits through signals. So Python waits in slices, and between them runs its handlers and notices a close.
SLICE_NS = 50_000_000


class CError(ctypes.Structure):
    _fields_ = [("status", c_int), ("os_errno", c_int), ("message", c_char * 512)]


class CSample(ctypes.Structure):
    _fields_ = [("sequence", c_uint64), ("time_ns", c_int64), ("age_ns", c_int64), ("is_new", c_bool)]


class CTypeId(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("hash", c_uint64), ("description", c_void_p)]


class CPeerEntry(ctypes.Structure):
    _fields_ = [("name", c_char * 64), ("pid", c_int), ("user", c_uint)]


class CRecordingInfo(ctypes.Structure):
    _fields_ = [
        ("name", c_char * 64),
        ("table", c_char_p),
        ("is_virtual", c_bool),
        ("wall_offset_ns", c_int64),
        ("begin_ns", c_int64),
        ("end_ns", c_int64),
        ("topic_count", c_size_t),
        ("is_cut", c_bool),
        ("damaged_chunks", c_uint64),
        ("progress", ctypes.c_double),
    ]


class CTopic(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("type", c_void_p), ("count", c_uint64), ("is_own", c_bool)]


class CColumns(ctypes.Structure):
    _fields_ = [
        ("values", c_void_p),
        ("times_ns", c_void_p),
        ("sequences", c_void_p),
        ("capacity", c_size_t),
        ("count", c_size_t),
    ]


def _candidates(soname: str) -> Iterator[str]:
    prefixes = [*Path(__file__).resolve().parents[4:5], Path("/usr/local")]  # PREFIX/lib/python3/site-packages/tactus
    for prefix in prefixes:
        for directory in ("lib", "lib64", f"lib/{sysconfig.get_config_var('MULTIARCH')}"):
            if (prefix / directory / soname).exists():
                yield str(prefix / directory / soname)
    yield soname

    from ctypes.util import find_library  # slow, and only to say which other version is installed

    yield from filter(None, [find_library("tactus")])


def _load() -> ctypes.CDLL:
    chosen = os.environ.get("TACTUS_LIBRARY")
    reasons = []
    for path in [os.path.abspath(chosen)] if chosen else _candidates(f"libtactus.so.{VERSION.rpartition('.')[0]}"):
        try:
            library = ctypes.CDLL(path)
            library.tct_version.restype = c_char_p
        except (OSError, AttributeError) as reason:
            reasons.append(str(reason))
            continue
        version = library.tct_version().decode()
        if version == VERSION:
            return library
        reasons.append(f"{path} is version {version}")
    raise ImportError(
        f"this package needs version {VERSION} of the C library libtactus ({'; '.join(reasons)}). "
        "Install that version of Tactus, or set TACTUS_LIBRARY to the path of its libtactus.so"
    )


lib = _load()
lib.tct_status_name.restype = lib.tct_status_text.restype = c_char_p
lib.tct_type_identify.restype = CTypeId

# The same library, called with the GIL held. A call that never waits would otherwise queue for it behind other threads.
lib_with_gil = ctypes.PyDLL(lib._name)

libc = ctypes.CDLL(None)
libc.open_memstream.restype = c_void_p


def status_error(status: int, subject: str) -> Error:
    """The error for a call that gives a status and no message."""
    return error_for(lib.tct_status_name(status).decode(), f"{subject}: {lib.tct_status_text(status).decode()}")


def call(function: Any, *arguments: object) -> None:
    """Calls a function whose last parameter is a `struct tct_error *`, and raises what it reports."""
    error = CError()
    status = function(*arguments, byref(error))
    if status != OK:
        raise error_for(lib.tct_status_name(status).decode(), error.message.decode(errors="replace"))


def call_for_text(function: Any, *arguments: object) -> str:
    """The same for a function that gives back malloc'd text."""
    text = c_char_p()
    try:
        call(function, *arguments, byref(text))
        return (text.value or b"").decode()
    finally:
        libc.free(text)


def call_for_output(function: Any, before: tuple[object, ...], after: tuple[object, ...] = ()) -> str:
    """The same for a function that prints to a `FILE *`, which goes between `before` and `after`."""
    text, size = c_char_p(), c_size_t()
    stream = c_void_p(libc.open_memstream(byref(text), byref(size)))
    if not stream:
        raise MemoryError
    try:
        call(function, *before, stream, *after)
        libc.fflush(stream)
        return (text.value or b"").decode(errors="replace")
    finally:
        libc.fclose(stream)
        libc.free(text)


def c_name(name: str) -> bytes:
    if not isinstance(name, str) or "\0" in name:
        raise InvalidError(f"a name must be a str without a NUL, and not {name!r}")
    return os.fsencode(name)


def timeout_in_ns(timeout: float | None) -> float:
    if timeout is None:
        return math.inf
    if not timeout >= 0:
        raise InvalidError(f"a timeout is seconds from 0 up, or None for no limit, and not {timeout!r}")
    return float(timeout) * 1e9
