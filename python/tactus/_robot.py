"""Finding a runtime, and the requests that go through its socket."""

import json
import os
import re
import time
from collections.abc import Mapping
from ctypes import byref, c_int64, c_size_t, c_void_p
from typing import Any, NamedTuple

import numpy as np

from ._channels import Reader, Writer, channel_dtype
from ._errors import PASSING, InvalidError, NotFoundError
from ._library import (
    FORMAT_JSON,
    SLICE_NS,
    CPeerEntry,
    c_name,
    call,
    call_for_output,
    call_for_text,
    lib,
    timeout_in_ns,
)
from ._peer import Peer
from ._records import to_builtin


class Runtime(NamedTuple):
    name: str
    pid: int  # 0 if it is not known
    user: int


class Channel(NamedTuple):
    name: str
    kind: str  # "latest", "fifo" or "topic"
    share: str  # "none", "read" or "write"
    dtype: "np.dtype[np.void]"


def runtimes() -> list[Runtime]:
    """Returns the live runtimes that this process may attach to."""
    entries, count = (CPeerEntry * 0)(), c_size_t(16)
    while count.value > len(entries):
        entries = (CPeerEntry * count.value)()
        call(lib.tct_peer_list, entries, c_size_t(len(entries)), byref(count))
    return [Runtime(os.fsdecode(entry.name), entry.pid, entry.user) for entry in entries[: count.value]]


def attach(name: str, timeout: float | None = 5) -> "Robot":
    """Connects to the runtime of that name, waiting up to `timeout` seconds for it, or without limit for None."""
    return Robot(name, timeout)


def _plain(value: Any, path: str) -> Any:
    value = to_builtin(np.asanyarray(value) if hasattr(value, "__array__") else value)
    if isinstance(value, Mapping):
        return {str(name): _plain(item, f"{path}.{name}" if path else name) for name, item in value.items()}
    if isinstance(value, (list, tuple, range)):
        return [_plain(item, f"{path}[{index}]") for index, item in enumerate(value)]
    if not isinstance(value, (str, int, float)):
        raise InvalidError(f"{path}: {value!r} is not a number, a string, a list or a mapping")
    return value


def _as_yaml(values: object, overrides: Mapping[str, object]) -> bytes:
    mapping = _plain({} if values is None else values, "")
    if not isinstance(mapping, dict):
        raise InvalidError(f"{values!r} is not a mapping or a record; give each value by name")
    text = json.dumps(mapping | _plain(overrides, ""), ensure_ascii=False)
    # JSON is YAML, except that YAML has no surrogate pairs and takes some characters only as escapes.
    return re.sub("[\x7f-\uffff]", lambda found: f"\\u{ord(found[0]):04x}", text).encode()


def _find(things: Mapping[str, Any], name: str, noun: str, subject: str) -> Any:
    if name not in things:
        raise NotFoundError(f'{subject} has no {noun} "{name}"; it has {", ".join(things) or "none"}')
    return things[name]


class Robot(Peer):
    """A connection to a runtime, which outlasts that runtime's restarts. Threads may share it."""

    def __init__(self, name: str, timeout: float | None = 5) -> None:
        super().__init__(f'runtime "{name}"')
        self.name = name
        until_ns = time.monotonic_ns() + timeout_in_ns(timeout)
        while not self._pointer:
            left_ns = max(until_ns - time.monotonic_ns(), 0)
            try:
                call(lib.tct_peer_open, c_name(name), c_int64(int(min(left_ns, SLICE_NS))), byref(self._pointer))
            except PASSING:
                if time.monotonic_ns() >= until_ns:
                    raise

    def reader(self, channel: str, *, accept_stale: bool = False) -> Reader:
        """Opens a reader. It takes a fifo's values while the runtime has no reader of it, and otherwise gets copies."""
        return Reader(self, self._channel(channel), lib.tct_peer_reader_open_as, accept_stale)

    def watcher(self, channel: str, *, accept_stale: bool = False) -> Reader:
        """Opens a reader that never takes a value from a fifo."""
        return Reader(self, self._channel(channel), lib.tct_peer_watcher_open, accept_stale)

    def writer(self, channel: str) -> Writer:
        """Opens a writer of a channel that has `share: write`."""
        return Writer(self, self._channel(channel))

    def _channel(self, name: str) -> Any:
        return _find({each["name"]: each for each in self.describe()["channels"]}, name, "channel", self._subject)

    def channels(self) -> dict[str, Channel]:
        """Returns the runtime's channels by name."""
        return {
            each["name"]: Channel(each["name"], each["kind"], each["share"], channel_dtype(each))
            for each in self.describe()["channels"]
        }

    def describe(self) -> dict[str, Any]:
        """Returns the runtime's name, process, state, peers, channels, parameters and commands."""
        with self._use() as peer:
            return dict(json.loads(call_for_text(lib.tct_peer_describe, peer)))

    def report(self) -> dict[str, Any]:
        """Returns the runtime's report as it is now, from its telemetry."""
        if self._why_closed:
            raise self._closed_error()
        monitor = c_void_p()
        try:
            call(lib.tct_monitor_open, c_name(self.name), False, byref(monitor))
            return dict(json.loads(call_for_output(lib.tct_monitor_report_json, (monitor,), (None,))))
        finally:
            lib.tct_monitor_close(monitor)

    def get(self, name: str | None = None) -> Any:
        """Returns a parameter's value, or without a name a dict of them all, which `set` takes."""
        with self._use() as peer:
            values = json.loads(call_for_text(lib.tct_peer_get, peer, FORMAT_JSON))
        return values if name is None else _find(values, name, "parameter", self._subject)

    def set(self, values: Mapping[str, object] | None = None, /, **named: object) -> None:
        """Sets parameters, all or none, and returns once they are in force."""
        self._ask(lib.tct_peer_set, _as_yaml(values, named))

    def call(self, command: str, value: object = None, /, **fields: object) -> None:
        """Sends a command, with a record or a mapping, or with its fields by name. Those that are left out are zero.

        It returns once the command has run, and raises PendingError for one that is still in the queue or running.
        """
        self._ask(lib.tct_peer_call, c_name(command), _as_yaml(value, fields))

    def fault(self, note: object = "") -> None:
        """Latches a fault, whose message says who asked and has the note. No note is refused."""
        self._ask(lib.tct_peer_fault, str(note).encode(errors="replace"), is_urgent=True)

    def stop(self, *, cut_short: bool = False) -> None:
        """Requests a stop, and does not wait for it. Only `cut_short` ends the wind-down early."""
        self._ask(lib.tct_peer_cut_short if cut_short else lib.tct_peer_stop, is_urgent=True)

    def rearm(self) -> None:
        """Clears a fault, if the table has `rearm: operator`."""
        self._ask(lib.tct_peer_rearm)

    def _ask(self, function: Any, *arguments: object, is_urgent: bool = False) -> None:
        with self._use(is_urgent) as peer:
            call(function, peer, *arguments)
