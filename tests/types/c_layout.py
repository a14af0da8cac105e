"""The bytes of a value of random_table.py's, as ctypes lays them out and with no help from Tactus."""
import ctypes

from random_table import INTEGERS, split

C_TYPES = {
    name: getattr(ctypes, f"c_{'' if is_signed else 'u'}int{bits}") for name, (is_signed, bits) in INTEGERS.items()
}
C_TYPES.update(bool=ctypes.c_bool, float32=ctypes.c_float, float64=ctypes.c_double)


def struct_of(fields):
    return type("struct", (ctypes.Structure,), {"_fields_": fields or [("dummy", ctypes.c_uint8)]})


def c_type(table, spelled):
    element, bound, is_sequence, length = split(spelled)
    if element in table["types"]:
        item = struct_of([(name, c_type(table, inner)) for name, inner in table["types"][element].items()])
    else:
        item = ctypes.c_char * (bound + 1) if bound else C_TYPES[element]
    if is_sequence:
        return struct_of([("count", ctypes.c_uint32), ("items", item * length)])
    return item * length if length else item


def packed(kind, value):
    """The value's bytes as ctypes lays it out, with zeros in the gaps."""
    if isinstance(value, list) and issubclass(kind, ctypes.Structure):
        value = {"count": len(value), "items": value}
    if isinstance(value, dict):
        data = b""
        for name, inner in kind._fields_ if value else []:
            data = data.ljust(getattr(kind, name).offset, b"\0") + packed(inner, value[name])
    elif isinstance(value, list):
        data = b"".join(packed(kind._type_, item) for item in value)
    else:
        data = value.encode(errors="surrogateescape") if isinstance(value, str) else bytes(kind(value))
    return data.ljust(ctypes.sizeof(kind), b"\0")
