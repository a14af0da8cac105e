"""Recordings of known values, made as a program makes them: by a runtime on virtual time."""
import json
import random
from ctypes import byref, c_bool, c_int64, c_size_t, c_void_p

from c_layout import c_type, packed
from random_table import random_value

STEP_NS = 1_000_000


def record(library, table, steps, path, afterwards=None):
    """Writes each of the steps, a dict of bytes by channel, STEP_NS after the one before. The first is at 0.

    `afterwards` is then called with the library and the runtime, which is still running.
    """
    table_path = f"{path}.yaml"
    with open(table_path, "w", encoding="utf-8") as file:
        json.dump({"cycles": [{"name": "servo", "rate": "1kHz"}], **table}, file)
    runtime, writers = c_void_p(), {}
    library.call("tct_sim_open", table_path.encode(), byref(runtime))
    try:
        library.call("tct_record_begin", runtime, str(path).encode(), c_bool(False))
        library.call("tct_start", runtime)
        for step in steps:
            for name, value in step.items():
                if name not in writers:
                    writers[name] = c_void_p()
                    library.call("tct_writer_open", runtime, name.encode(), c_size_t(len(value)), byref(writers[name]))
                assert library.tactus.tct_writer_write(writers[name], value) == 0
            assert library.tactus.tct_sim_advance(runtime, c_int64(STEP_NS)) == 0
        if afterwards:
            afterwards(library, runtime)
        library.tactus.tct_stop(runtime, None)  # which fails after a fault
        library.call("tct_record_end", runtime, None)
    finally:
        library.tactus.tct_close(runtime)


def random_values(seed, model, count):
    """Returns `count` values for each of the channels. A model is as much of a table as random_value needs."""
    rng = random.Random(seed)
    return {each["name"]: [random_value(rng, model, each["type"]) for _ in range(count)] for each in model["channels"]}


def steps_of(model, values):
    """Turns a list of values for each channel into the steps that `record` takes."""
    kinds = {each["name"]: c_type(model, each["type"]) for each in model["channels"]}
    for index in range(max(map(len, values.values()))):
        yield {name: packed(kinds[name], some[index]) for name, some in values.items() if index < len(some)}
