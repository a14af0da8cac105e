"""A type's numpy dtype, and the records that have it."""

# Newer stubs of numpy forbid subclasses of void, though numpy.record is one.
# mypy: no-warn-unused-ignores

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._setters import RawSequence, bind, raw_field


class Record(np.void):  # type: ignore[misc]
    """A value of a channel's type: a numpy record, indexed by field name.

    A string reads as a str, several as a list, and `T[<=N]` as the items that are in use.
    """

    __slots__ = ()

    def __bool__(self) -> bool:
        return True  # even if it is all zeros, so that `if value := reader.read()` means what it says

    def __setitem__(self, key: Any, value: Any) -> None:
        name = key if isinstance(key, str) else (self.dtype.names or ())[key]
        draft = np.zeros((), self.dtype)
        bind(draft[name], name)(value)
        np.void.__setitem__(self, name, draft[name])

    def __repr__(self) -> str:
        return f"Record({', '.join(f'{name}={value!r}' for name, value in self.as_dict().items())})"

    __str__ = __repr__

    def as_dict(self) -> dict[str, Any]:
        """Returns the value as dicts, lists and Python's own numbers and strings."""
        return {name: to_builtin(self[name]) for name in self.dtype.names or ()}


class _VariableRecord(Record):  # type: ignore[misc]
    """A record with a string or a sequence of its own. The others keep numpy's indexing, which is faster."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        field = raw_field(self, key)
        if isinstance(field, RawSequence):
            field = field["items"][: field["count"]]
        if isinstance(field, bytes):
            return _decode(field)
        if field.dtype.kind == "S":
            return [_decode(text) for text in field]
        return field


def _decode(text: bytes) -> str:
    return text.partition(b"\0")[0].decode(errors="replace")


def to_builtin(value: Any) -> Any:
    if isinstance(value, Record):
        return value.as_dict()
    if isinstance(value, np.ndarray) and value.dtype.names:
        return [to_builtin(item) for item in value] if value.ndim else to_builtin(value[()])
    return value.tolist() if isinstance(value, (np.ndarray, np.generic)) else value


def _struct_dtype(kind: type[np.void], fields: Sequence[tuple[str, Any, int]], size: int) -> "np.dtype[np.void]":
    names, formats, offsets = zip(*fields) if fields else ((), (), ())
    layout: Any = {"names": names, "formats": formats, "offsets": offsets, "itemsize": size}
    return np.dtype((kind, np.dtype(layout, align=True)))


def _field_format(field: dict[str, Any], structs: Sequence[Any]) -> Any:
    if field["type"] == "struct":
        element = structs[field["struct"]]
    elif field["type"] == "string":
        element = f"S{field['string_bound'] + 1}"
    else:
        element = "uint8" if field["type"] in ("byte", "char") else field["type"]
    if "bound" in field:
        items = ("items", (element, (field["bound"],)), field["items_offset"])
        return _struct_dtype(RawSequence, [("count", "uint32", 0), items], field["size"])
    return (element, (field["length"],)) if "length" in field else element


def dtype_of(description: str) -> "np.dtype[np.void]":
    """Returns the dtype for a type's description, as `tct_type_identify` and `Robot.describe` give it."""
    structs: list["np.dtype[np.void]"] = []
    for each in json.loads(description)["structs"]:
        is_variable = any(field["type"] == "string" or "bound" in field for field in each["fields"])
        fields = [(field["name"], _field_format(field, structs), field["offset"]) for field in each["fields"]]
        structs.append(_struct_dtype(_VariableRecord if is_variable else Record, fields, each["size"]))
    return structs[-1]


def dtype_of_bytes(size: int) -> "np.dtype[np.void]":
    return _struct_dtype(Record, [("data", ("uint8", (size,)), 0)], size)
