"""Checked assignment to a record's fields.

numpy's own assignment broadcasts, wraps and cuts. `bind` makes a function that refuses instead. It works from the
dtype alone, and does its look-ups once, since a writer calls the result for every value.
"""

# Newer stubs of numpy forbid subclasses of void, though numpy.record is one.
# mypy: no-warn-unused-ignores

import functools
import math
import numbers
import reprlib
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ._errors import InvalidError

Array = Any  # a numpy.ndarray, which numpy 1.21 cannot subscript
Setter = Callable[[Any], None]  # overwrites the whole of its target, or raises InvalidError

raw_field: Callable[[np.void, Any], Any] = np.void.__getitem__

# By kind of field: the types for which the struct module's own checks are enough.
_USUAL_TYPES: dict[str, list[type]] = {"b": [bool], "i": [int], "u": [int], "f": [float, int, np.float64]}
_MAX_PACKED_ITEMS = 64  # past this, numpy checks and casts an array sooner than struct does
_LARGEST = {"f": np.finfo(np.float32).max, "d": np.finfo(np.float64).max}


class RawSequence(np.void):  # type: ignore[misc]
    """`T[<=N]` as it is in memory: `count`, and then `items`."""

    __slots__ = ()


def _refusal(path: str, value: Any, objection: str) -> InvalidError:
    shown = reprlib.repr(value.tolist() if isinstance(value, (np.ndarray, np.generic)) else value)
    return InvalidError(f"{path or 'the value'}: {shown} {objection}")


@functools.cache
def _limits(dtype: Any) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def _as_array(value: Any, path: str) -> Array:
    if hasattr(value, "mask") and isinstance(value, np.ma.MaskedArray) and value.recordmask.any():
        raise _refusal(path, value, "is masked")
    return np.asarray(value)


def _checked_number(value: Any, dtype: Any, path: str) -> float:
    if hasattr(value, "__array__") and (array := _as_array(value, path)).ndim == 0 and array.dtype.kind in "biuf":
        value = array.item()
    if not isinstance(value, numbers.Real) or isinstance(value, np.timedelta64):
        raise _refusal(path, value, f"is not one number, as {dtype} needs")
    if dtype.kind == "f":
        try:
            if math.isinf(value) and value != float(value):  # a long double
                raise OverflowError
            struct.pack("=" + dtype.char, float(value))
        except OverflowError:
            raise _refusal(path, value, f"is out of range for {dtype}") from None
        return float(value)
    if value != value or value in (math.inf, -math.inf) or value != math.floor(value):
        raise _refusal(path, value, f"is not a whole number, as {dtype} needs")
    low, high = _limits(dtype)
    whole = int(math.floor(value))
    if not low <= whole <= high:
        raise _refusal(path, value, f"is out of range for {dtype}; the limits are {low} and {high}")
    return whole


def _as_items(value: Any, path: str) -> Any:
    """Returns a list, a tuple or an array of one dimension."""
    if isinstance(value, (bytes, bytearray)):
        return np.frombuffer(value, np.uint8)
    if hasattr(value, "__array__") or isinstance(value, memoryview):
        items = _as_array(value, path)
        if items.ndim != 1:
            raise InvalidError(f"{path}: the shape is {items.shape}, and the field has one dimension")
        return items
    if isinstance(value, str) or not isinstance(value, Sequence):
        raise _refusal(path, value, "is not a list or an array")
    return value


def _fits(items: Array, dtype: Any) -> bool:
    """True if numpy's cast of these numbers would do no more than round a float. False is only a maybe."""
    if items.dtype.kind not in "biuf":
        return False
    if items.size == 0 or np.can_cast(items.dtype, dtype):
        return True
    if dtype.kind == "f":
        return items.dtype.kind != "f" or not np.count_nonzero(np.abs(items) > _LARGEST[dtype.char])
    low, high = _limits(dtype)
    is_whole = items.dtype.kind != "f" or (items == np.floor(items)).all()
    return bool(is_whole and low <= items.min().item() and items.max().item() <= high)


def _copy_numbers(target: Array, items: Any, path: str) -> None:
    dtype = target.dtype
    if isinstance(items, np.ndarray):
        if _fits(items, dtype):
            target[...] = items
            return
    elif dtype.kind != "b" and set(map(type, items)) <= {int, float}:
        try:
            struct.pack_into(f"={len(items)}{_code(dtype)}", target, 0, *items)
            return
        except (struct.error, OverflowError):
            pass
    target[...] = np.array([_checked_number(item, dtype, f"{path}[{i}]") for i, item in enumerate(items)], dtype)


def _code(dtype: Any) -> str:
    """The struct module's code at standard size, where it checks ranges. There a long has only 32 bits."""
    code: str = dtype.char
    return {"l": "q", "L": "Q"}.get(code, code)


def _bytes_of(target: Array) -> Array:
    return target.reshape(-1).view(np.uint8)


def _bind_number(target: Array, path: str) -> Setter:
    dtype = target.dtype
    pack, memory = struct.Struct("=" + _code(dtype)).pack_into, _bytes_of(target).data
    usual = {dtype.type, *_USUAL_TYPES[dtype.kind]}

    def set_number(value: Any) -> None:
        try:
            if type(value) in usual:
                return pack(memory, 0, value)
        except (struct.error, OverflowError):
            pass
        pack(memory, 0, _checked_number(value, dtype, path))

    return set_number


def _bind_string(target: Array, path: str) -> Setter:
    bound = target.dtype.itemsize - 1

    def set_string(value: Any) -> None:
        if not isinstance(value, (str, bytes)):
            raise _refusal(path, value, "is not a string")
        try:
            if isinstance(value, np.bytes_):  # from a record, in which anything may follow the terminator
                text = value.partition(b"\0")[0]
            else:
                text = (value if isinstance(value, str) else value.decode()).encode()
        except UnicodeError:
            raise _refusal(path, value, "is not valid UTF-8") from None
        if b"\0" in text:
            raise _refusal(path, value, "has a NUL in it")
        if len(text) > bound:
            raise _refusal(path, value, f"has {len(text)} bytes, and the limit is {bound}")
        target[...] = text

    return set_string


def _bind_items(target: Array, path: str) -> Callable[[Any], None]:
    """Returns a function that sets as many of the first items as it is given."""
    if target.dtype.kind not in "SV":
        return lambda items: _copy_numbers(target[: len(items)], items, path)

    @functools.cache
    def setter(index: int) -> Setter:
        return bind(target[index, ...], f"{path}[{index}]")

    def set_items(items: Any) -> None:
        for index, item in enumerate(items):
            setter(index)(item)

    return set_items


def _bind_array(target: Array, path: str) -> Setter:
    set_items, length = _bind_items(target, path), len(target)

    def set_array(value: Any) -> None:
        items = _as_items(value, path)
        if len(items) != length:
            raise InvalidError(f"{path}: it takes exactly {length} items, and was given {len(items)}")
        set_items(items)

    return set_array if target.dtype.kind in "SV" else _with_shortcuts(target, set_array)


def _with_shortcuts(target: Array, set_array: Setter) -> Setter:
    """Gives the usual values for an array of numbers to memoryview and struct, which are strict and quick.

    Whatever those refuse goes to `set_array`, which takes it or says why not.
    """
    dtype, items, memory, ndarray = target.dtype, target.data, _bytes_of(target).data, np.ndarray
    pack = struct.Struct(f"={len(target)}{_code(dtype)}").pack_into
    usual = set(_USUAL_TYPES[dtype.kind])
    packed = "fdil" if len(target) <= _MAX_PACKED_ITEMS and dtype.kind != "b" else ""

    def set_numbers(value: Any) -> None:
        try:
            if type(value) is ndarray:
                if value.dtype is dtype:
                    items[:] = value
                    return
                if value.dtype.char in packed:
                    return pack(memory, 0, *value.tolist())
            elif type(value) is list and usual.issuperset(map(type, value)):
                return pack(memory, 0, *value)
        except (ValueError, TypeError, OverflowError, NotImplementedError, struct.error):
            pass
        set_array(value)

    return set_numbers


def _bind_sequence(target: Array, path: str) -> Setter:
    set_items, count, bound = _bind_items(target["items"], path), target["count"], len(target["items"])
    memory = _bytes_of(target)
    start, stride = target.dtype.fields["items"][1], target["items"].itemsize

    def set_sequence(value: Any) -> None:
        items = value["items"] if isinstance(value, RawSequence) else _as_items(value, path)
        length = int(value["count"]) if isinstance(value, RawSequence) else len(items)
        if length > min(bound, len(items)):
            raise InvalidError(f"{path}: it takes at most {min(bound, len(items))} items, and was given {length}")
        set_items(items if length == len(items) else items[:length])
        count[...] = length
        memory[start + length * stride :] = 0

    return set_sequence


class Fields(dict[str, Setter]):
    """The setters of a struct's fields, by name."""

    def __init__(self, target: Array, path: str) -> None:
        self._prefix = f"{path}." if path else ""
        self._path = path
        self._memory = _bytes_of(target)
        super().__init__({name: bind(target[name], self._prefix + name) for name in target.dtype.names})

    def __missing__(self, name: str) -> Setter:
        raise InvalidError(f"{self._prefix}{name}: there is no such field; the fields are {', '.join(self)}")

    def set_all(self, value: Any) -> None:
        """Sets the struct from a mapping or a record, by name. Fields that are left out are zero."""
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value[()]
        if isinstance(value, np.void) and value.dtype.names is not None:
            value = {name: raw_field(value, name) for name in value.dtype.names}
        elif not isinstance(value, Mapping):
            raise _refusal(self._path, value, f"is not a record or a mapping of {', '.join(self)}")
        if len(value) != len(self):
            self._memory.fill(0)
        for name, field in value.items():
            self[name](field)


def bind(target: Array, path: str) -> Setter:
    """Returns the setter for `target`, a view of one field. `path` names the field in errors."""
    if target.ndim:
        return _bind_array(target, path)
    if target.dtype.type is RawSequence:
        return _bind_sequence(target, path)
    if target.dtype.kind == "V":
        return Fields(target, path).set_all
    return (_bind_string if target.dtype.kind == "S" else _bind_number)(target, path)
