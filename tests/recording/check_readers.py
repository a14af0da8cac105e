"""Has readers that share no code with Tactus decode recordings, and holds every value to what was written.

Usage: check_readers.py BUILD_DIR, from the source tree. It uses Foxglove's packages if ./dev test has installed them,
and rosbags if this Python has it. TACTUS_SEED picks other types.
"""
import importlib.util
import json
import math
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
from ctypes import c_int64

sys.path.insert(0, "tests/types")

from library import Library  # noqa: E402
from random_table import random_table  # noqa: E402
from recorded import STEP_NS, random_values, record, steps_of  # noqa: E402

NODE_ENVIRONMENT = {**os.environ, "NODE_PATH": os.path.abspath("build/foxglove/node_modules")}
DUMMY = "structure_needs_at_least_one_member"
VALUE_COUNT = 8

# ROS messages with the bounds that NAMED gives them, written out here so that Tactus has no say in what is expected.
ROS_TYPES = {
    "Time": {"sec": "int32", "nanosec": "uint32"},
    "Header": {"stamp": "Time", "frame_id": "string<=63"},
    "Vector3": dict.fromkeys("xyz", "float64"),
    "Quaternion": dict.fromkeys("xyzw", "float64"),
    "Imu": {
        "header": "Header",
        "orientation": "Quaternion",
        "orientation_covariance": "float64[9]",
        "angular_velocity": "Vector3",
        "angular_velocity_covariance": "float64[9]",
        "linear_acceleration": "Vector3",
        "linear_acceleration_covariance": "float64[9]",
    },
    **{
        f"JointState{bound}": {
            "header": "Header",
            "name": f"string<=63[<={bound}]",
            **dict.fromkeys(["position", "velocity", "effort"], f"float64[<={bound}]"),
        }
        for bound in (2, 5)
    },
    "NavSatStatus": {"status": "int8", "service": "uint16"},
    "Empty": {},
    "Awkward": {"x": "uint8"},
    "Constants": {},
}
MSG_FILES = {
    "Awkward": 'string NONE=""\nstring HASH="# a \\" b"\nstring WORD=word\nfloat32 LOST=nan\nfloat64 FAR=-1e300\n'
    "bool YES=true\nbyte TOP=255\nuint64 MOST=18446744073709551615\nuint8 x\n",
    "Constants": "int8 ONLY=-1\n",
}
OWN_TYPES = {
    "leg1": {"a": "uint8"},
    "leg_1": {"a": "float64"},
    "float64_array3": {"a": "int16"},
    "header": {"a": "int32"},
    "pair": {"x": "float32", "y": "float64"},
    "dense": {"x": "uint16", "y": "uint16", "z": "uint32", "w": "float64"},
    "shifted": {"text": "string<=9", "rows": "dense[3]", "pairs": "pair[<=3]", "none": "float64[<=1]", "last": "uint8"},
    "nested": {"one": "leg1", "other": "leg_1", "header": "header"},
}


def channel(table_type, name_in_ros, fields, **more):
    """`fields` is the type in the model. `name_in_ros` is None where it is of Tactus's choosing."""
    return {"kind": "latest", "type": table_type, **more}, name_in_ros, fields


NAMED = {
    "imu": channel("sensor_msgs/Imu", "sensor_msgs/msg/Imu", ROS_TYPES["Imu"]),
    "legs": channel("sensor_msgs/JointState", "sensor_msgs/msg/JointState", ROS_TYPES["JointState5"], bounds=5),
    "arm": channel("sensor_msgs/JointState", "sensor_msgs/msg/JointState", ROS_TYPES["JointState2"], bounds=2),
    "fix": channel("sensor_msgs/NavSatStatus", "sensor_msgs/msg/NavSatStatus", ROS_TYPES["NavSatStatus"]),
    "nothing": channel("std_msgs/Empty", "std_msgs/msg/Empty", {}),
    "nothings": channel("std_msgs/Empty[<=3]", None, {"data": "Empty[<=3]"}),
    "awkward": channel("odd_msgs/Awkward", "odd_msgs/msg/Awkward", ROS_TYPES["Awkward"]),
    "constants": channel("odd_msgs/Constants", "odd_msgs/msg/Constants", {}),
    "imus": channel("sensor_msgs/Imu[2]", None, {"data": "Imu[2]"}),
    **{name: channel(name, None, fields) for name, fields in OWN_TYPES.items()},
    **{
        f"bare{index}": channel(spelled, None, {"data": spelled})
        for index, spelled in enumerate(
            "float64 float64[3] float64[4] float64[<=3] float32 string<=8 string<=8[2] leg1[2] leg_1[2]".split()
        )
    },
}


def named_case(scratch):
    """Real ROS messages, field types, and names and constants that are awkward in ROS."""
    directory = scratch / "odd_msgs/msg"
    directory.mkdir(parents=True)
    for name, text in MSG_FILES.items():
        (directory / f"{name}.msg").write_text(text)
    table = {"tactus": 1, "name": "True Grit-2", "msg_path": [str(scratch)], "types": OWN_TYPES}
    table["channels"] = [{"name": name, **entry} for name, (entry, _, _) in NAMED.items()]
    model = {
        "types": ROS_TYPES | OWN_TYPES | {f"of_{name}": fields for name, (_, _, fields) in NAMED.items()},
        "channels": [{"name": name, "type": f"of_{name}"} for name in NAMED],
    }
    values = random_values(1, model, 3 * VALUE_COUNT)
    values["bare0"] += [{"data": number} for number in (math.nan, math.inf, -math.inf)]
    values["bare5"] += [{"data": "caf\udcc3"}, {"data": "\udcff" * 8}]  # bytes that are not UTF-8
    return table, model, values


def random_case(seed):
    table = random_table(seed)
    return table, table, random_values(seed, table, VALUE_COUNT)


def long_case():
    """Enough for several chunks."""
    table = {"tactus": 1, "name": "long", "types": {"page": {"text": "string<=2000"}}}
    table["channels"] = [{"name": "pages", "kind": "latest", "type": "page"}]
    table["params"] = {"kp": {"type": "float64", "default": 60}}
    return table, table, {"pages": [{"text": f"{index:04}" * 500} for index in range(2000)]}


def make_trouble(library, runtime):
    library.call("tct_params_set", runtime, b"kp: 70")
    library.tactus.tct_log(runtime, "on the %s step".encode(), "2ème".encode())
    library.tactus.tct_sim_wake_latency(runtime, c_int64(5 * STEP_NS // 2))
    library.tactus.tct_sim_advance(runtime, c_int64(10 * STEP_NS))
    library.tactus.tct_fault(runtime, 7, b"it fell")
    library.tactus.tct_sim_advance(runtime, c_int64(10 * STEP_NS))


def read_with_foxglove(paths):
    command = ["node", "tests/recording/foxglove/read.js", *paths]
    output = subprocess.run(command, env=NODE_ENVIRONMENT, stdout=subprocess.PIPE, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def plain(value, description, store):
    """What rosbags decodes, as dicts and lists. It adds "_" to Python's keywords, and takes `byte` as signed."""
    kind, details = description
    if kind.name == "BASE":
        return value & 0xFF if details[0] == "byte" else value
    if kind.name == "NAME":
        fields = store.fielddefs[details][1]
        return {name.rstrip("_"): plain(getattr(value, name), inner, store) for name, inner in fields}
    return [plain(item, details[0], store) for item in (value if isinstance(value, list) else value.tolist())]


def read_one_with_rosbags(path):
    from rosbags.highlevel import AnyReader
    from rosbags.interfaces import Nodetype
    from rosbags.typesys import Stores, get_typestore

    with AnyReader([pathlib.Path(path)]) as reader:
        jazzy = get_typestore(Stores.ROS2_JAZZY).fielddefs
        for name, (_, fields) in reader.typestore.fielddefs.items():
            assert name not in jazzy or fields == jazzy[name][1], f"{name} is not defined as ROS defines it"
        topics = {each.topic: {"type": each.msgtype, "times_ns": [], "values": []} for each in reader.connections}
        for connection, time_ns, data in reader.messages():
            topics[connection.topic]["times_ns"].append(time_ns)
            value, description = reader.deserialize(data, connection.msgtype), (Nodetype.NAME, connection.msgtype)
            topics[connection.topic]["values"].append(plain(value, description, reader.typestore))
    return topics


def find_readers():
    readers = {}
    probe = ["node", "-e", 'Object.keys(require("./tests/recording/foxglove/package").dependencies).map(require)']
    if shutil.which("node") and subprocess.run(probe, env=NODE_ENVIRONMENT, capture_output=True).returncode == 0:
        readers["Foxglove"] = read_with_foxglove
    if importlib.util.find_spec("rosbags"):
        readers["rosbags"] = lambda paths: [read_one_with_rosbags(path) for path in paths]
    return readers


def is_same(read, written):
    if isinstance(written, dict):
        names = [name for name in read if name != DUMMY]
        return names == list(written) and all(is_same(read[name], written[name]) for name in names)
    if isinstance(written, list):
        return len(read) == len(written) and all(map(is_same, read, written))
    if isinstance(written, float):
        return isinstance(read, float) and read.hex() == written.hex()
    if isinstance(written, str):  # a byte that is not UTF-8 is a private-use character
        return read == written.translate({0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)})
    return read == written and isinstance(read, bool) == isinstance(written, bool)


def check_channels(topics, values):
    assert {topic for topic in topics if not topic.startswith("/tactus/")} == {f"/{name}" for name in values}
    for name, written in values.items():
        topic = topics[f"/{name}"]
        assert topic["times_ns"] == [index * STEP_NS for index in range(len(written))], (name, topic["times_ns"])
        for one, other in zip(topic["values"], written, strict=True):
            assert is_same(one, other), f"{name}: read {ascii(one)}, but wrote {ascii(other)}"


def check_names(topics):
    fields_by_name = {}
    for name, (_, name_in_ros, fields) in NAMED.items():
        found = topics[f"/{name}"]["type"]
        assert found == name_in_ros if name_in_ros else fields_by_name.setdefault(found, fields) == fields, (
            name,
            found,
        )


def check_own_topics(topics, build, path):
    """What make_trouble did is there, and all is as tactus export has it, once that is in the order of time."""
    own = {
        name.removeprefix("/tactus/"): each["values"] for name, each in topics.items() if name.startswith("/tactus/")
    }
    assert [(each["name"], each["value"]) for each in own["params"]] == [("kp", "60.0"), ("kp", "70.0")], own["params"]
    assert "on the 2ème step" in [each["message"] for each in own["log"]], own["log"]
    assert [each["code"] for each in own["faults"]] == [7] and own["skips"] and own["counters"]
    assert json.loads(bytes(map(int, own["report"][-1]["data"])))["name"] == "long"
    for name, values in own.items():
        command = [f"{build}/bin/tactus", "export", path, f"tactus/{name}", "--json"]
        lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
        exported = [line["value"] for line in sorted(map(json.loads, lines), key=lambda line: line["time_ns"])]
        exported = [{"data": list(bytes.fromhex(each))} if isinstance(each, str) else each for each in exported]
        assert is_same(values, exported), (name, values, exported)
    return sum(map(len, own.values()))


def main(build, scratch):
    readers = find_readers()
    if not readers:
        print("SKIPPED the independent readers: they need Node.js and what ./dev test installs, or else rosbags")
        return 77
    first = int(os.environ.get("TACTUS_SEED", "1")) * 100
    cases = [named_case(scratch), *map(random_case, range(first, first + 12)), long_case()]
    paths = [str(scratch / f"{index}.mcap") for index in range(len(cases))]
    for path, (table, model, values) in zip(paths, cases):
        record(Library(build), table, steps_of(model, values), path, make_trouble if path == paths[-1] else None)

    for name, read in readers.items():
        files = read(paths)
        for topics, (_, _, values) in zip(files, cases, strict=True):
            check_channels(topics, values)
        check_names(files[0])
        own = check_own_topics(files[-1], build, paths[-1])
        written = sum(len(some) for _, _, values in cases for some in values.values())
        print(f"{name} read the {written} values that were written, and {own} of Tactus's own topics")
    return 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryDirectory(dir="/dev/shm") as shared:
        os.environ["TACTUS_SHM_DIR"] = shared
        status = main(sys.argv[1], pathlib.Path(directory))
    sys.exit(status)
