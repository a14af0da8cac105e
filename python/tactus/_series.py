"""A channel's values over time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ._errors import MissingKeyError
from ._setters import Array, RawSequence


def _masked(field: Array, mask: Array) -> Array:
    module: Any = np.ma  # whose stubs have no types
    return module.MaskedArray(field, mask)


class Series:
    """Values over time. `series["position"]` is an array whose first axis is time.

    What is not a field is an attribute, so no name can clash: `times_ns`, `seconds` from the recording's beginning,
    `sequences`, and `records`, the structured array that has the C struct's layout.
    """

    def __init__(self, records: Array, times_ns: Array, sequences: Array, begin_ns: int, in_use: Array = None):
        self.records, self.times_ns, self.sequences = records, times_ns, sequences
        self._begin_ns = begin_ns
        self._in_use = in_use  # for each of the records, if they lie in a sequence

    @property
    def seconds(self) -> Array:
        return (self.times_ns - self._begin_ns) / 1e9

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(self.records.dtype.names)

    @property
    def lost(self) -> int:
        """How many sequence numbers are missing between the first value and the last."""
        steps = np.diff(self.sequences.astype(np.int64))
        return int((steps[steps > 1] - 1).sum())

    def __len__(self) -> int:
        return len(self.records)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.records)

    def __contains__(self, name: object) -> bool:
        return name in self.fields

    def __getitem__(self, key: Any) -> Any:
        """A name gives that field, a number one `Record`, and a slice or a mask a shorter series."""
        if isinstance(key, str):
            return self._field(key)
        if isinstance(key, (int, np.integer)):
            return self.records[key]
        in_use = None if self._in_use is None else self._in_use[key]
        return Series(self.records[key], self.times_ns[key], self.sequences[key], self._begin_ns, in_use)

    def __repr__(self) -> str:
        return f"<Series of {len(self)} values with the fields {', '.join(self.fields)}>"

    def _field(self, name: str) -> Any:
        if name not in self.fields:
            raise MissingKeyError(f"there is no field {name!r}; the fields are {', '.join(self.fields)}")
        field, in_use = self.records[name], self._in_use
        if field.dtype.type is RawSequence:
            counts = field["count"]
            in_use = np.arange(counts.max(initial=0)) < counts[..., np.newaxis]
            field = field["items"][..., : in_use.shape[-1]]
        elif in_use is not None and field.ndim > in_use.ndim:
            in_use = np.broadcast_to(in_use[..., np.newaxis], field.shape)

        if field.dtype.names is not None:
            return Series(field, self.times_ns, self.sequences, self._begin_ns, in_use)
        if field.dtype.kind == "S":
            field = np.char.decode(field, "utf-8", "replace") if field.size else field.astype(str)
        return field if in_use is None or in_use.all() else _masked(field, ~in_use)
