"""Readers and writers. Their calls are made for every value, so all that they pass to the library is made once."""

import atexit
import contextlib
import logging
import operator
import sys
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from ctypes import byref, c_char, c_int, c_int64, c_void_p
from typing import Any, NamedTuple

import numpy as np

from ._errors import PASSING, ClosedError, Error, InvalidError, NotRunningError, TimeoutError
from ._library import (
    EMPTY,
    NOW,
    OK,
    SLICE_NS,
    STALE,
    TIMED_OUT,
    CSample,
    CTypeId,
    c_name,
    call,
    lib,
    lib_with_gil,
    status_error,
    timeout_in_ns,
)
from ._peer import Handle, Peer
from ._records import Record, dtype_of, dtype_of_bytes
from ._setters import Fields

_read = lib_with_gil.tct_reader_read
_read_new = lib_with_gil.tct_reader_wait
_wait = lib.tct_reader_wait
_write = lib_with_gil.tct_writer_write_at
_ndarray: Callable[..., Mapping[tuple[()], Record]] = np.ndarray  # type: ignore[assignment]

_SLICE_S = SLICE_NS / 1e9
_SLICE, _NO_TIME, _NOW = (c_int64.from_param(ns) for ns in (SLICE_NS, 0, NOW))

# Waking a sleeper on another CPU takes tens of microseconds, which is most of a quick exchange. So a wait first polls
# for about that long. Each time that brings nothing, twice as many later waits go straight to sleep.
_POLL_NS = 50_000
_MAX_WAITS_WITHOUT_POLL = 256

_log = logging.getLogger("tactus")


class Sample(NamedTuple):
    """What is known of a value. Times are on the clock of `time.monotonic_ns`."""

    sequence: int  # from 1; a gap is values that this reader did not get
    time_ns: int
    age_ns: int  # when it was read
    is_new: bool  # this reader had not had it before
    is_stale: bool  # it is older than the channel's max_age, or its runtime has gone


class _Port(Handle):
    """What a reader and a writer share: the channel's type, and room for one value."""

    def __init__(self, peer: Peer, channel: Mapping[str, Any], role: str) -> None:
        super().__init__(peer, f'the {role} of channel "{channel["name"]}"', getattr(lib, f"tct_{role}_close"))
        self._checker = getattr(lib, f"tct_{role}_check")
        self.name: str = channel["name"]
        self.dtype = channel_dtype(channel)
        self._buffer = bytearray(channel["size_bytes"])
        self._value = byref(c_char.from_buffer(self._buffer))

    def _open_as(self, opener: Any, description: str | None) -> None:
        loaded = c_void_p()
        try:
            identity = CTypeId(len(self._buffer))
            if description is not None:
                call(lib.tct_type_load, description.encode(), byref(loaded))
                identity = lib.tct_type_identify(loaded)
            self._open(opener, c_name(self.name), byref(identity), byref(self._pointer))
        finally:
            lib.tct_type_free(loaded)

    def _trouble(self) -> Error | None:
        """Why it is not attached. It gives None rather than be held up behind another thread's request."""
        if not self._peer._asking.acquire(blocking=False):
            return None
        try:
            with self._lock:
                call(self._checker, self._pointer)
        except Error as trouble:
            return self._closed_error() if self._why_closed else trouble.with_traceback(None)
        finally:
            self._peer._asking.release()
        return None

    def _error(self, status: int) -> Error:
        return self._closed_error() if self._why_closed else status_error(status, f'channel "{self.name}"')


def channel_dtype(channel: Mapping[str, Any]) -> "np.dtype[np.void]":
    return dtype_of(channel["description"]) if channel["type"] else dtype_of_bytes(channel["size_bytes"])


class Reader(_Port):
    """Reads one channel, through the runtime's restarts. It is for one thread at a time.

    Each value is a copy that belongs to the caller. Stale values are passed over unless it was opened to accept them.
    """

    def __init__(self, peer: Peer, channel: Mapping[str, Any], opener: Any, accept_stale: bool) -> None:
        super().__init__(peer, channel, "reader")
        self._accept_stale = accept_stale
        self._is_queue = channel["kind"] != "latest"
        self._has_descriptor = False
        self._backoff = self._waits_until_poll = 0
        self._status = EMPTY  # of the last value that was found
        self._sample = CSample()
        self._sample_place = byref(self._sample)
        self._open_as(opener, channel["description"])

    @property
    def sample(self) -> Sample:
        """Describes the last value that was found, even one that was passed over. It is all zeros before the first."""
        with self._lock:
            found = self._sample
            return Sample(found.sequence, found.time_ns, found.age_ns, found.is_new, self._status == STALE)

    def read(self, *, only_new: bool = False) -> Record | None:
        """Returns a queue's next value or a `latest`'s present one, or None if there is none. It never waits.

        With `only_new`, it returns None rather than a value that this reader has had before.
        """
        with self._lock:
            while True:
                if only_new:
                    status = _read_new(self._pointer, _NO_TIME, self._value, self._sample_place)
                else:
                    status = _read(self._pointer, self._value, self._sample_place)
                if self._has_descriptor:
                    self.fileno()
                if status == TIMED_OUT or status == EMPTY:
                    return None
                if status != OK and status != STALE:
                    raise self._error(status)
                self._status = status
                if status == OK or self._accept_stale:
                    return _ndarray((), self.dtype, self._buffer.copy())[()]
                if not self._is_queue:
                    return None

    def wait(self, timeout: float | None = None) -> Record:
        """Returns the next value that is new to this reader, waiting up to `timeout` seconds or without limit.

        The TimeoutError says why nothing came. Without a limit, it raises the refusal of a runtime that has come back
        with other types.
        """
        if self._why_closed:  # before taking the lock, which is not fair, and which a close may be waiting for
            raise self._closed_error()
        if timeout is None or timeout >= _SLICE_S:
            span, spent_ns = _SLICE, SLICE_NS
        else:
            spent_ns = int(timeout_in_ns(timeout))
            span = c_int64.from_param(spent_ns)
        with self._lock:
            status = TIMED_OUT
            if self._waits_until_poll:
                self._waits_until_poll -= 1
            elif spent_ns > _POLL_NS:
                status = self._poll()
            if status == TIMED_OUT:
                status = _wait(self._pointer, span, self._value, self._sample_place)
            if status == OK and not self._has_descriptor:
                self._status = OK
                return _ndarray((), self.dtype, self._buffer.copy())[()]
            value = self._outcome(status)
        return value or self._wait_on(timeout, spent_ns if status == TIMED_OUT else 0)

    def _poll(self) -> int:
        status: int = _read_new(self._pointer, _NO_TIME, self._value, self._sample_place)
        if status != TIMED_OUT:
            return status
        until_ns = time.monotonic_ns() + _POLL_NS
        while status == TIMED_OUT and time.monotonic_ns() < until_ns:
            status = _read_new(self._pointer, _NO_TIME, self._value, self._sample_place)
        self._backoff = min(2 * self._backoff + 1, _MAX_WAITS_WITHOUT_POLL) if status == TIMED_OUT else 0
        self._waits_until_poll = self._backoff
        return status

    def _outcome(self, status: int) -> Record | None:
        if self._why_closed or status not in (OK, STALE, TIMED_OUT):
            raise self._error(status)
        if self._has_descriptor:
            self.fileno()
        if status == TIMED_OUT:
            return None
        self._status = status
        return _ndarray((), self.dtype, self._buffer.copy())[()] if status == OK or self._accept_stale else None

    def _wait_on(self, timeout: float | None, spent_ns: int) -> Record:
        """The rest of a wait whose first slice brought nothing. Only this part reads the clock."""
        until_ns = time.monotonic_ns() - spent_ns + timeout_in_ns(timeout)
        while True:
            if self._why_closed:
                raise self._closed_error()
            left_ns = max(until_ns - time.monotonic_ns(), 0)
            with self._lock:
                status = _wait(self._pointer, c_int64(int(min(left_ns, SLICE_NS))), self._value, self._sample_place)
                if value := self._outcome(status):
                    return value
            if left_ns == 0 and (status == TIMED_OUT or not self._is_queue):
                raise TimeoutError(f'channel "{self.name}" had no new value in {timeout:g}s{self._why_silent()}')
            if timeout is None and status == TIMED_OUT:
                trouble = self._trouble()
                if trouble and not isinstance(trouble, PASSING):
                    raise trouble

    def _why_silent(self) -> str:
        if trouble := self._trouble():
            return f": {trouble}"
        if self._status == STALE:
            return f"; the last was stale, at an age of {self._sample.age_ns / 1e6:.1f}ms"
        return ""

    def __iter__(self) -> Iterator[Record]:
        """Yields each new value, until the reader is closed."""
        if self._why_closed:
            raise self._closed_error()
        with contextlib.suppress(ClosedError):
            while True:
                yield self.wait()

    def fileno(self) -> int:
        """Returns a descriptor for select or asyncio. When it is readable, call `read(only_new=True)`.

        From now on each read arms it again, so it stays readable while there is more.
        """
        descriptor = c_int()
        with self._lock:
            if self._why_closed:
                raise self._closed_error()
            call(lib_with_gil.tct_reader_fd, self._pointer, byref(descriptor))
            self._has_descriptor = True
        return descriptor.value


class Writer(_Port):
    """Writes one channel, through the runtime's restarts. Threads may share it."""

    def __init__(self, peer: Peer, channel: Mapping[str, Any]) -> None:
        super().__init__(peer, channel, "writer")
        self._bytes = np.frombuffer(self._buffer, np.uint8)
        self._fields = Fields(np.ndarray((), self.dtype, self._buffer), "")
        self._field_count = len(self._fields)
        self._time = _NOW
        self._has_warned = False
        self._open_as(lib.tct_peer_writer_open_as, channel["description"])
        _writers.add(self)

    def _note_failure(self) -> None:
        self._closer = lib.tct_writer_abandon

    def write(self, value: object = None, /, **fields: object) -> bool:
        """Writes a record or a mapping, with `fields` in place of its own. Fields that are left out are zero.

        What does not fit its field exactly raises InvalidError, and nothing is written. Only a float is rounded.
        Returns False, having written nothing, while the runtime is away.
        """
        with self._lock:
            setters = self._fields
            try:
                if value is not None:
                    self._set_whole(value)
                elif len(fields) != self._field_count:
                    self._bytes.fill(0)
                for name in fields:
                    setters[name](fields[name])
            except InvalidError as mistake:
                raise InvalidError(f'channel "{self.name}": {mistake}') from None
            status = _write(self._pointer, self._value, self._time)
        if status == OK:
            self._has_warned = False
            return True
        self._explain(status)
        return False

    def write_at(self, time_ns: int, value: object = None, /, **fields: object) -> bool:
        """The same, with the earlier time to count the value's age from, such as a reader's `sample.time_ns`."""
        if not isinstance(time_ns, (int, np.integer)) or not 0 <= operator.index(time_ns) <= time.monotonic_ns():
            raise InvalidError(f'channel "{self.name}": {time_ns!r} is not a past time of time.monotonic_ns()')
        with self._lock:
            try:
                self._time = c_int64.from_param(operator.index(time_ns))
                return self.write(value, **fields)
            finally:
                self._time = _NOW

    def _set_whole(self, value: Any) -> None:
        is_struct = isinstance(value, Mapping) or getattr(getattr(value, "dtype", None), "names", None) is not None
        if is_struct or self.dtype.names != ("data",):
            self._fields.set_all(value)
        else:
            self._fields["data"](value)

    def _explain(self, status: int) -> None:
        """Raises the reason for a write that failed, unless it is only that the runtime is away."""
        error = self._error(status)
        if not isinstance(error, NotRunningError):
            raise error
        trouble = self._trouble()
        if trouble and not isinstance(trouble, PASSING):
            raise trouble
        if not self._has_warned:
            _log.warning('channel "%s" is not being written: %s', self.name, trouble or "its runtime has restarted")
        self._has_warned = True


_writers: "weakref.WeakSet[Writer]" = weakref.WeakSet()


@atexit.register
def _close_writers() -> None:
    """The runtime takes a writer that is left open for dead, which is right only after an uncaught exception."""
    for writer in list(_writers):
        if hasattr(sys, "last_value"):
            writer._note_failure()
        writer.close()
