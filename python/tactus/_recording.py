"""Reading a recording into arrays."""

import math
import os
import threading
import time
import warnings
import weakref
from collections import Counter
from collections.abc import ItemsView, Iterable, Iterator, Mapping, Sequence, ValuesView
from ctypes import byref, c_int64, c_size_t, c_void_p, string_at
from typing import Any

import numpy as np

from ._errors import ClosedError, Error, InvalidError, MissingKeyError, RecordingWarning
from ._library import SLICE_NS, CColumns, CRecordingInfo, CTopic, c_name, call, lib
from ._records import dtype_of
from ._series import Series

_LEAST_NS, _MOST_NS = -(2**63), 2**63 - 1
_FIRST_BYTES = 1 << 20  # of room for a channel, where only a part of it is read


def _unique_names(topics: Iterable[CTopic]) -> Iterator[str]:
    """A channel that was removed and added again is "state/v2" the second time, as it is to other readers."""
    uses: Counter[str] = Counter()
    for topic in topics:
        name = topic.name.decode()
        uses[name] += 1
        yield name if uses[name] == 1 else f"{name}/v{uses[name]}"


class _Columns:
    """The arrays that the library fills with one topic's values."""

    def __init__(self, topic: CTopic, c_columns: CColumns, is_whole: bool):
        if not topic.type:
            raise InvalidError(f'"{topic.name.decode()}" has no type, so it makes no arrays; tactus export prints it')
        dtype = dtype_of(string_at(lib.tct_type_identify(c_void_p(topic.type)).description).decode())
        room = topic.count if is_whole else min(topic.count, _FIRST_BYTES // dtype.itemsize)
        self._arrays: list[Any] = [np.empty(room, dtype), np.empty(room, np.int64), np.empty(room, np.uint64)]
        self._c_columns, self._most = c_columns, topic.count
        self._resize(room)

    def _resize(self, room: int) -> None:
        for array in self._arrays:
            array.resize(room, refcheck=False)
        c_columns = self._c_columns
        c_columns.values, c_columns.times_ns, c_columns.sequences = (array.ctypes.data for array in self._arrays)
        c_columns.capacity = room

    def make_room(self) -> None:
        count = self._c_columns.count
        if count == self._c_columns.capacity:
            self._resize(min(2 * count + 1, self._most) if count < self._most else count + count // 8 + 1)

    def finish(self, begin_ns: int) -> Series:
        self._resize(self._c_columns.count)
        records, times_ns, sequences = self._arrays
        return Series(records, times_ns, sequences, begin_ns)


class Recording(Mapping[str, Series]):
    """A recording's channels by name, as `read` returns them. Each is read when it is first asked for, and then kept.

    Tactus's own topics, such as "tactus/misses", can be asked for too. They are listed apart, in `own_topics`.
    """

    def __init__(self, path: "str | os.PathLike[str]", start: float | None = None, end: float | None = None):
        self.path = os.fspath(path)
        self._handle = c_void_p()
        call(lib.tct_recording_open, c_name(os.fsdecode(path)), byref(self._handle))
        self._close = weakref.finalize(self, lib.tct_recording_close, self._handle)
        self._close.atexit = False  # since another thread may still be reading
        self._lock = threading.Lock()
        self._loaded: dict[str, Series] = {}

        info = self._describe()
        self.name: str = info.name.decode(errors="replace")
        self.table: str = info.table.decode(errors="replace")
        self.begin_ns: int = info.begin_ns
        self.end_ns: int = info.end_ns
        self.wall_offset_ns: int = info.wall_offset_ns
        self.is_cut: bool = info.is_cut
        self._span = self._time(start, _LEAST_NS), self._time(end, _MOST_NS)
        if self._span[0] > self._span[1]:
            raise InvalidError(f"the end, {end}, is before the start, {start}")

        self._topics = [CTopic() for _ in range(info.topic_count)]
        for index, topic in enumerate(self._topics):
            lib.tct_recording_topic(self._handle, c_size_t(index), byref(topic))
        self._names = list(_unique_names(self._topics))
        self._channels = [name for name, topic in zip(self._names, self._topics) if not topic.is_own]
        self.own_topics = [name for name, topic in zip(self._names, self._topics) if topic.is_own and topic.type]

    def load(self, *names: str) -> None:
        """Reads these channels in one pass over the file, which is quicker than one pass for each."""
        self._load(names)

    def close(self) -> None:
        """Closes the file. What has been read stays."""
        with self._lock:
            self._close()

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getitem__(self, name: str) -> Series:
        self._load([name])
        return self._loaded[self._names[self._index(name)]]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name.removeprefix("/") in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._channels)

    def __len__(self) -> int:
        return len(self._channels)

    def items(self) -> ItemsView[str, Series]:
        self._load(self._channels)
        return super().items()

    def values(self) -> ValuesView[Series]:
        self._load(self._channels)
        return super().values()

    def __repr__(self) -> str:
        return f"<Recording of {self.name!r}, {(self.end_ns - self.begin_ns) / 1e9:g}s, with {self._channels}>"

    def _describe(self) -> CRecordingInfo:
        info = CRecordingInfo()
        lib.tct_recording_describe(self._handle, byref(info))
        return info

    def _time(self, seconds: float | None, otherwise_ns: int) -> int:
        if seconds is None:
            return otherwise_ns
        if not 0 <= seconds < math.inf:
            raise InvalidError(f"a time is seconds from the recording's beginning, from 0 up, and not {seconds!r}")
        return min(self.begin_ns + round(seconds * 1e9), _MOST_NS)

    def _index(self, name: str) -> int:
        if name not in self:
            raise MissingKeyError(f"{self.path} has no channel {name!r}; it has {self._channels}")
        return self._names.index(name.removeprefix("/"))

    def _load(self, names: Iterable[str]) -> None:
        """Call it straight from what the user calls, so that its warnings name the user's line."""
        with self._lock:
            indices = sorted(index for index in set(map(self._index, names)) if self._names[index] not in self._loaded)
            if not indices:
                return
            if not self._close.alive:
                raise ClosedError(f"{self.path} has been closed")
            read = dict(zip((self._names[index] for index in indices), self._read(indices)))
            self._loaded.update(read)
            damaged = self._describe().damaged_chunks
        if damaged > 0:
            self._warn(f"is damaged; chunks that were passed over: {damaged}", depth=4)
        for name, series in read.items():
            if lost := series.lost:
                self._warn(f"lacks values of {name!r} that were lost or overwritten: {lost}", depth=4)

    def _warn(self, what: str, depth: int) -> None:
        warnings.warn(f"{self.path} {what}", RecordingWarning, stacklevel=depth)

    def _read(self, indices: Sequence[int]) -> list[Series]:
        c_columns = (CColumns * len(self._topics))()
        is_whole = self._span == (_LEAST_NS, _MOST_NS)
        columns = [_Columns(self._topics[index], c_columns[index], is_whole) for index in indices]
        selection = (c_size_t * len(indices))(*indices), c_size_t(len(indices)), *map(c_int64, self._span)
        call(lib.tct_recording_select, self._handle, *selection)

        # Python handles Ctrl-C between calls. What a message costs depends on all that lies around it in the file.
        most = 1
        while True:
            began_ns = time.monotonic_ns()
            try:
                call(lib.tct_recording_fill, self._handle, c_columns, c_size_t(most))
                most = 2 * most if time.monotonic_ns() - began_ns < SLICE_NS // 4 else max(most // 2, 1)
            except Error as error:
                if error.status == "TCT_EMPTY":
                    return [each.finish(self.begin_ns) for each in columns]
                if error.status != "TCT_FULL":
                    raise
                for each in columns:
                    each.make_room()


def read(path: "str | os.PathLike[str]", *, start: float | None = None, end: float | None = None) -> Recording:
    """Opens a recording: `read("walk.mcap")["state"]["position"]` is an array over time.

    `start` and `end` limit it to what was written between them, in seconds from its beginning.
    """
    recording = Recording(path, start, end)
    if recording.is_cut:
        recording._warn("is cut off or still being written, and is read up to its last whole chunk", depth=3)
    return recording
