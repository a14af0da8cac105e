"""What values read as, and what a write refuses."""

import math
import pickle
import re

import numpy as np
import pytest

import tactus

FULL = {
    "flag": True,
    "flags": [False, True],
    "small": -128,
    "big": 2**64 - 1,
    "wide": [-(2**63), 2**63 - 1],
    "levels": [0, 1, 255],
    "gain": 0.5,
    "pose": [1.0, 2.0, 3.0],
    "label": "kné",
    "names": ["hip", ""],
    "ranges": [1.5, 2.5],
    "first": {"foot": 1, "target": [1.0, 2.0]},
    "steps": [{"foot": 2, "target": [3.0, 4.0]}],
    "self": 7,
    "time_ns": 8,
}

WRONG = [
    ("positon", {"positon": 1}),
    ("flag", {"flag": 2}),
    ("flag", {"flag": "false"}),
    ("flags[1]", {"flags": [1, 2]}),
    ("flags[0]", {"flags": np.array([0.5, 1])}),
    ("small", {"small": 128}),
    ("small", {"small": np.int64(-129)}),
    ("small", {"small": 1.5}),
    ("small", {"small": math.nan}),
    ("small", {"small": math.inf}),
    ("small", {"small": "1"}),
    ("small", {"small": None}),
    ("small", {"small": [1]}),
    ("small", {"small": np.array([1])}),
    ("big", {"big": -1}),
    ("big", {"big": 2**64}),
    ("big", {"big": 2.0**64}),
    ("wide[0]", {"wide": np.array([2**63, 0], np.uint64)}),
    ("wide[1]", {"wide": np.array([0, 2.0**63])}),
    ("wide[1]", {"wide": np.array([0, np.inf])}),
    ("wide[1]", {"wide": np.array([0, np.nan])}),
    ("levels[2]", {"levels": [0, 1, 256]}),
    ("levels[0]", {"levels": np.array([-1, 0, 0])}),
    ("levels[1]", {"levels": np.array([0, 0.5, 1])}),
    ("levels", {"levels": "abc"}),
    ("gain", {"gain": 1e39}),
    ("gain", {"gain": 10**400}),
    ("gain", {"gain": np.finfo(np.longdouble).max}),
    ("gain", {"gain": 1j}),
    ("first.target[1]", {"first": {"target": np.array([0, 1e39])}}),
    ("first.target[0]", {"first": {"target": [-1e39, 0]}}),
    ("first.target", {"first": {"target": np.zeros((2, 1))}}),
    ("first.target", {"first": {"target": np.zeros(())}}),
    ("gain", {"gain": np.complex128(1)}),
    ("pose", {"pose": 1.0}),
    ("pose", {"pose": np.array(1.0)}),
    ("pose", {"pose": np.zeros(1)}),
    ("pose", {"pose": np.zeros(4)}),
    ("pose", {"pose": np.zeros((1, 3))}),
    ("pose", {"pose": np.zeros((3, 1))}),
    ("pose", {"pose": [1, 2]}),
    ("pose", {"pose": {1, 2, 3}}),
    ("pose", {"pose": np.ma.array([1.0, 2, 3], mask=[0, 1, 0])}),
    ("pose[0]", {"pose": [[1], [2], [3]]}),
    ("pose[0]", {"pose": np.array(["1", "2", "3"])}),
    ("pose[0]", {"pose": np.zeros(3, complex)}),
    ("pose[1]", {"pose": [1, None, 3]}),
    ("label", {"label": "abcdef"}),
    ("label", {"label": "ééé"}),
    ("label", {"label": "a\0b"}),
    ("label", {"label": b"\xff"}),
    ("label", {"label": "\ud800"}),
    ("label", {"label": 5}),
    ("names", {"names": "ab"}),
    ("names", {"names": ["a", "b", "c"]}),
    ("names[1]", {"names": ["a", "long"]}),
    ("ranges", {"ranges": np.zeros(4)}),
    ("ranges[1]", {"ranges": np.array([np.nan, 1e39])}),
    ("first", {"first": (1, [0, 0])}),
    ("first.hand", {"first": {"hand": 1}}),
    ("steps[1].foot", {"steps": [{}, {"foot": 256}]}),
]

RIGHT = [
    ("small", 3.0, 3),
    ("small", np.array(3), 3),
    ("flag", np.True_, True),
    ("flag", 1, True),
    ("flags", np.array([1, 0]), [True, False]),
    ("big", np.uint64(2**64 - 1), 2**64 - 1),
    ("wide", [2**63 - 1, 1.0], [2**63 - 1, 1]),
    ("levels", b"abc", [97, 98, 99]),
    ("levels", np.array([1.0, 2.0, 255.0]), [1, 2, 255]),
    ("gain", 0.1, float(np.float32(0.1))),
    ("gain", -math.inf, -math.inf),
    ("pose", range(3), [0, 1, 2]),
    ("pose", np.arange(6.0)[::-2], [5, 3, 1]),
    ("pose", np.arange(3, dtype=">f8"), [0, 1, 2]),
    ("pose", (np.float32(1), 2, 3.0), [1, 2, 3]),
    ("ranges", np.array([np.inf, 1]), [math.inf, 1]),
    ("ranges", [], []),
    ("ranges", np.array([]), []),
    ("names", np.array(["a", "bc"]), ["a", "bc"]),
    ("steps", np.array([(9,)], [("foot", "i8")]), [{"foot": 9, "target": [0, 0]}]),
]


@pytest.fixture
def mixed(robot):
    return robot.reader("mixed"), robot.writer("mixed")


def test_fields_read_as_what_they_are(mixed):
    reader, writer = mixed
    assert writer.write(**FULL) is True
    value = reader.read()
    assert isinstance(value, np.void) and value.dtype == reader.dtype
    assert value.as_dict() == FULL
    assert value["label"] == "kné" and value["names"] == ["hip", ""]
    assert value["ranges"].shape == (2,) and value["ranges"].dtype == np.float32
    assert value["steps"]["foot"].tolist() == [2] and value["steps"][0]["target"][1] == 4
    assert "label='kné'" in repr(value)
    assert pickle.loads(pickle.dumps(value)).as_dict() == FULL
    assert value.copy().as_dict() == FULL


def test_a_wrong_value_names_its_field_and_writes_nothing(mixed):
    reader, writer = mixed
    for path, fields in WRONG:
        with pytest.raises(tactus.InvalidError, match=re.escape(f'channel "mixed": {path}: ')):
            writer.write(self=1, **fields)
    assert reader.read() is None
    writer.write()
    assert not any(reader.read().tobytes())


def test_a_value_that_fits_is_taken_in_any_form(mixed):
    reader, writer = mixed
    for name, given, expected in RIGHT:
        writer.write(**{name: given})
        assert reader.read().as_dict()[name] == expected


def test_nothing_is_left_of_an_earlier_write(mixed):
    reader, writer = mixed
    writer.write(label="a", ranges=[1], steps=[{}])
    fresh = reader.read()
    for fields in ({"label": "a", "ranges": [1], "steps": [{}]}, fresh.as_dict(), fresh.as_dict() | {"first": {}}):
        writer.write(**FULL)
        writer.write(**fields)
        assert reader.read().tobytes() == fresh.tobytes()


def test_a_value_never_changes_once_returned(robot):
    reader, writer = robot.reader("state"), robot.writer("state")
    writer.write(position=[1, 1, 1])
    position = reader.wait(0)["position"]
    second = reader.read()
    second["position"] += 1
    assert reader.read()["position"][0] == 1
    writer.write(position=[5, 5, 5])
    reader.read()
    robot.close()
    assert position.tolist() == [1, 1, 1] and second["position"].tolist() == [2, 2, 2]


def test_a_record_can_be_changed_and_written(mixed):
    reader, writer = mixed
    writer.write(FULL)
    value = reader.read()
    value["ranges"] = [9]
    value["label"] = "hip"
    with pytest.raises(tactus.InvalidError, match="label"):
        value["label"] = "too long"
    with pytest.raises(tactus.InvalidError, match="foot"):
        value["first"]["foot"] = 1.5
    writer.write(value, small=1)
    assert reader.read().as_dict() == FULL | {"ranges": [9], "label": "hip", "small": 1}


def test_a_record_made_with_numpy_is_checked_too(mixed):
    reader, writer = mixed
    value = np.zeros((), writer.dtype)
    value["ranges"]["count"] = 4
    with pytest.raises(tactus.InvalidError, match="ranges: it takes at most 3"):
        writer.write(value)
    value["ranges"]["count"] = 1
    value["label"] = b"ab\0cd"
    writer.write(value)
    assert reader.read()["label"] == "ab" and reader.read()["ranges"].tolist() == [0]


def test_a_record_of_another_type_is_refused(robot):
    with pytest.raises(tactus.InvalidError, match="position: there is no such field; the fields are torque"):
        robot.writer("action").write(np.zeros((), robot.channels()["state"].dtype))


def test_plain_bytes_and_field_types_have_the_field_data(robot):
    reader, writer = robot.reader("raw"), robot.writer("raw")
    writer.write(b"a\0c\0")
    assert reader.read().tobytes() == b"a\0c\0" and reader.read()["data"][0] == 97
    with pytest.raises(tactus.InvalidError, match="exactly 4"):
        writer.write(b"abc")
    reader = robot.reader("aging")
    robot.writer("aging").write(0)
    assert reader.read() and reader.read()["data"] == 0


def test_ros_messages(robot):
    reader, empty = robot.reader("legs"), robot.reader("nothing")
    robot.writer("legs").write(header={"frame_id": "base"}, name=["hip", "knee"], position=np.array([0.5, 1]))
    value = reader.read()
    assert value["header"]["frame_id"] == "base" and len(value["effort"]) == 0
    assert dict(zip(value["name"], value["position"])) == {"hip": 0.5, "knee": 1}
    robot.writer("nothing").write()
    assert empty.read().as_dict() == {}
