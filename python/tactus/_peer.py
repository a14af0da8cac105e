"""The lifetimes of a `struct tct_peer` and of its readers and writers.

The library must not be in a call on something that is being closed. So a handle has a lock that is held for every
call on it, and a peer counts its users and is closed by the last. The locks are reentrant because a signal handler or
the garbage collector may close something in a thread that holds one. That thread is then not inside the library, and
its next call passes the NULL that the close has left, which the library refuses.
"""

import contextlib
import os
import sys
import threading
import weakref
from collections.abc import Iterator
from ctypes import c_void_p
from typing import Any, NoReturn, TypeVar

from ._errors import ClosedError
from ._library import call, lib

Self = TypeVar("Self", bound="Resource")

_resources: "weakref.WeakSet[Resource]" = weakref.WeakSet()


class Resource:
    """Something of the library's that `close`, a `with` block or the garbage collector gives back."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._pointer = c_void_p()
        self._lock = threading.RLock()
        self._why_closed = ""
        _resources.add(self)

    def close(self) -> None:
        raise NotImplementedError

    def _closed_error(self) -> ClosedError:
        return ClosedError(f"{self._subject} {self._why_closed}")

    def _leave_to_parent(self) -> None:
        self._lock = threading.RLock()
        self._pointer.value = None
        self._why_closed = "was opened before a fork, and is the parent's; call tactus.attach in this process"

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, kind: object, exception: BaseException | None, traceback: object) -> None:
        if exception is not None and not (isinstance(exception, SystemExit) and not exception.code):
            self._note_failure()
        self.close()

    def _note_failure(self) -> None:
        """The script is giving it up because of an exception."""

    def __del__(self, is_finalizing: Any = sys.is_finalizing) -> None:
        # At exit a daemon thread may still be inside the library, and the runtime sees the connection end anyway.
        if not is_finalizing() and getattr(self, "_pointer", None):
            self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{self._subject} cannot be copied or sent to another process; call tactus.attach there")

    def __repr__(self) -> str:
        return f"<tactus.{type(self).__name__}: {self._subject}{', closed' if self._why_closed else ''}>"


def _after_fork() -> None:
    for resource in list(_resources):
        resource._leave_to_parent()


os.register_at_fork(after_in_child=_after_fork)


class Peer(Resource):
    def __init__(self, subject: str) -> None:
        super().__init__(subject)
        self._users: set[object] = set()  # calls in progress, and open handles
        self._asking = threading.RLock()  # held for a request, which may take seconds
        self._handles: "weakref.WeakSet[Handle]" = weakref.WeakSet()

    def close(self) -> None:
        """Closes the connection, with its readers and writers. Any thread may call it, and more than once."""
        with self._lock:
            self._why_closed = self._why_closed or "is closed"
            handles = list(self._handles)
        for handle in handles:
            handle._why_closed = handle._why_closed or "is closed"  # all first, so that their waits end together
        for handle in handles:
            handle.close()
        self._release(None)

    def _note_failure(self) -> None:
        with self._lock:
            for handle in list(self._handles):
                handle._note_failure()

    def check(self) -> None:
        """Raises the reason if the runtime is away, or has not taken back all of the readers and writers."""
        with self._use() as peer:
            call(lib.tct_peer_check, peer)

    def _hold(self, user: object) -> None:
        with self._lock:
            self._users.add(user)
            if self._why_closed:
                self._release(user)
                raise self._closed_error()

    def _release(self, user: object) -> None:
        with self._lock:
            self._users.discard(user)
            if self._why_closed and not self._users:
                _close_once(lib.tct_peer_close, self._pointer)

    @contextlib.contextmanager
    def _use(self, is_urgent: bool = False) -> Iterator[c_void_p]:
        user = object()
        try:
            self._hold(user)
            if is_urgent:
                yield self._pointer
            else:
                with self._asking:
                    yield self._pointer
        finally:
            self._release(user)


def _close_once(function: Any, pointer: c_void_p) -> None:
    address, pointer.value = pointer.value, None
    function(c_void_p(address))


class Handle(Resource):
    def __init__(self, peer: Peer, subject: str, closer: Any) -> None:
        super().__init__(subject)
        self._peer = peer
        self._closer = closer
        self._user = object()

    def _open(self, opener: Any, *arguments: object) -> None:
        with self._peer._use() as peer, self._lock:
            try:
                with self._peer._lock:
                    self._peer._hold(self._user)
                    self._peer._handles.add(self)
                call(opener, peer, *arguments)
                if self._why_closed:
                    raise self._closed_error()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        """Gives its place back. Any thread may call it, and more than once. A wait in progress raises ClosedError."""
        self._why_closed = self._why_closed or "is closed"
        with self._lock:
            _close_once(self._closer, self._pointer)
        self._peer._release(self._user)
