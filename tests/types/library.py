"""The library's calls on types and values, for the checks beside this file."""
import ctypes
import json
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p

YAML, JSON = 0, 1


class Error(ctypes.Structure):
    _fields_ = [("status", c_int), ("os_errno", c_int), ("message", ctypes.c_char * 512)]


class TypeId(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("hash", ctypes.c_uint64), ("description", c_char_p)]


class Bound(ctypes.Structure):
    _fields_ = [("field", c_char_p), ("most", ctypes.c_int64)]


class Refused(Exception):
    pass


class Library:
    """It frees nothing, since each check is a short process."""

    def __init__(self, build):
        self.tactus, self.libc = ctypes.CDLL(f"{build}/lib/libtactus.so"), ctypes.CDLL(None)
        self.tactus.tct_type_identify.restype = TypeId
        self.libc.open_memstream.restype = c_void_p

    def call(self, name, *arguments):
        error = Error()
        if getattr(self.tactus, name)(*arguments, byref(error)):
            raise Refused(error.message.decode())

    def table(self, path):
        table = c_void_p()
        self.call("tct_table_read", path.encode(), byref(table))
        return table

    def type(self, table, name, bound=None):
        found = c_void_p()
        bounds = (byref(Bound(b"*", bound)), c_size_t(1)) if bound else (None, c_size_t(0))
        self.call("tct_type_resolve", table, name.encode(), *bounds, byref(found))
        return found

    def describe(self, type_):
        return json.loads(self.tactus.tct_type_identify(type_).description)

    def parse(self, type_, text):
        value = ctypes.create_string_buffer(self.tactus.tct_type_identify(type_).size)
        self.call("tct_value_parse", type_, text.encode(), value)
        return value.raw

    def print(self, type_, value, format_):
        text, size = c_char_p(), c_size_t()
        stream = c_void_p(self.libc.open_memstream(byref(text), byref(size)))
        self.call("tct_value_print", type_, value, format_, stream)
        self.libc.fclose(stream)
        return text.value.decode()
