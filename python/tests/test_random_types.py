"""Random types against numpy's own layout, and their values against the library's text. TACTUS_SEED picks others."""

import json
import os
import random
from ctypes import byref, c_size_t, c_void_p, create_string_buffer

import numpy as np
import pytest
from library import JSON, Library
from random_table import random_table, random_value, split
from support import own_runtime

import tactus
from conftest import BUILD

SEED = int(os.environ.get("TACTUS_SEED", 1))


def natural_dtype(table, spelled):
    """The dtype that numpy lays out by C's rules, from the table alone."""
    element, bound, is_sequence, length = split(spelled)
    if element in table["types"]:
        fields = table["types"][element].items()
        item = np.dtype([(name, natural_dtype(table, inner)) for name, inner in fields], align=True)
    else:
        item = np.dtype(f"S{bound + 1}" if bound else {"byte": "u1", "char": "u1"}.get(element, element))
    if is_sequence:
        return np.dtype([("count", "u4"), ("items", item, (length,))], align=True)
    return np.dtype((item, (length,))) if length else item


def layout(dtype):
    if dtype.names:
        return dtype.itemsize, [(name, dtype.fields[name][1], layout(dtype[name])) for name in dtype.names]
    return (dtype.shape, layout(dtype.base)) if dtype.shape else dtype.str


def as_yaml(value):
    return tactus._robot._as_yaml(value, {}).decode()


@pytest.mark.parametrize("seed", range(SEED * 8, SEED * 8 + 8))
def test_python_and_c_agree(tmp_path, seed):
    rng, table, c = random.Random(seed), random_table(seed), Library(BUILD)
    for channel in table["channels"]:
        channel.update(kind="topic", share="write")
    with own_runtime(tmp_path, table) as runtime, tactus.attach(table["name"]) as robot:
        c_table = c.table(str(tmp_path / "own.yaml"))
        for name in table["types"]:
            reader, writer, c_type = robot.reader(name), robot.writer(name), c.type(c_table, name)
            assert layout(reader.dtype) == layout(natural_dtype(table, name))

            c_reader, c_writer, size = c_void_p(), c_void_p(), reader.dtype.itemsize
            c.call("tct_reader_open", runtime, name.encode(), c_size_t(size), byref(c_reader))
            c.call("tct_writer_open", runtime, name.encode(), c_size_t(size), byref(c_writer))

            def read_in_c():
                value = create_string_buffer(size)
                assert c.tactus.tct_reader_read(c_reader, value, None) == 0
                return value.raw

            for _ in range(4):
                value = random_value(rng, table, name)
                parsed = c.parse(c_type, as_yaml(value))
                assert c.tactus.tct_writer_write(c_writer, parsed) == 0 and read_in_c() == parsed
                record = reader.read()
                assert json.dumps(record.as_dict()) == json.dumps(value)  # which tells -0.0 from 0.0, and 1 from True

                for write in (lambda: writer.write(**value), lambda: writer.write(record)):
                    assert write() and reader.read()
                    written = read_in_c()
                    assert c.print(c_type, written, JSON) == c.print(c_type, parsed, JSON) and written == parsed
