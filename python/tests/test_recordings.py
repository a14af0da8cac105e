"""tactus.read, and tactus export for random types. TACTUS_SEED picks others."""

import csv
import io
import json
import os
import random
import signal
import struct
import subprocess
import threading
from ctypes import byref, c_bool, c_size_t, c_void_p

import numpy as np
import pytest
from c_layout import c_type, packed
from library import Library
from random_table import random_table, split
from recorded import STEP_NS, random_values, record, steps_of
from support import PATIENCE, eventually, own_runtime

import tactus
from conftest import BUILD

SEED = int(os.environ.get("TACTUS_SEED", 1))
pytestmark = pytest.mark.filterwarnings("error::tactus.RecordingWarning")

TABLE = {
    "tactus": 1,
    "name": "walker",
    "types": {
        "joints": {"position": "float64[2]", "times_ns": "int8"},
        "step": {"foot": "uint8", "target": "float32[2]"},
        "gait": {"label": "string<=7", "steps": "step[<=3]", "speeds": "float64[<=4]", "first": "step"},
        "noise": {"bytes": "uint8[1024]"},
    },
    "channels": [{"name": name, "kind": "latest", "type": name} for name in ("joints", "gait", "noise")],
}


def step(foot):
    return {"foot": foot, "target": [foot, -foot]}


@pytest.fixture
def walk(tmp_path):
    values = {
        "joints": [{"position": [i, -i], "times_ns": 7} for i in range(100)],
        "gait": [
            {"label": "é", "steps": [step(1)], "speeds": [1, 2], "first": step(4)},
            {"label": "trot", "steps": [step(2), step(3)], "speeds": [3, 4], "first": step(5)},
        ],
    }
    record(Library(BUILD), TABLE, steps_of(TABLE, values), tmp_path / "walk.mcap")
    return tmp_path / "walk.mcap"


NOISE_COUNT = 8000  # for several chunks, and more than the first room for a part


@pytest.fixture
def noisy(tmp_path):
    """Each value begins with its index, and the rest does not compress."""
    rng = random.Random(1)
    steps = ({"noise": struct.pack("I", i) + rng.randbytes(1020)} for i in range(NOISE_COUNT))
    record(Library(BUILD), TABLE, steps, tmp_path / "noisy.mcap")
    return tmp_path / "noisy.mcap"


def indices(series):
    return series["bytes"][:, :4].copy().view(np.uint32)[:, 0]


def test_a_field_is_an_array_over_time(walk):
    joints = tactus.read(walk)["joints"]
    assert type(joints["position"]) is np.ndarray and joints["position"].tolist() == [[i, -i] for i in range(100)]
    assert joints.times_ns.tolist() == [i * STEP_NS for i in range(100)] and set(joints["times_ns"]) == {7}
    assert joints.sequences.tolist() == list(range(1, 101)) and joints.seconds[50] == 0.05 and joints.lost == 0
    assert joints[-1].as_dict() == {"position": [99, -99], "times_ns": 7}
    late = joints[joints.seconds > 0.0975]
    assert late["position"].tolist() == [[98, -98], [99, -99]] and late.sequences.tolist() == [99, 100]


def test_strings_structs_and_sequences_are_arrays_too(walk):
    gait = tactus.read(walk)["gait"]
    assert gait["label"].tolist() == ["é", "trot"] and gait["first"]["target"].tolist() == [[4, -4], [5, -5]]
    assert type(gait["speeds"]) is np.ndarray and gait["speeds"].tolist() == [[1, 2], [3, 4]]
    assert gait["steps"]["foot"].tolist() == [[1, None], [2, 3]]
    assert gait["steps"]["target"].tolist() == [[[1, -1], [None, None]], [[2, -2], [3, -3]]]
    assert gait[:0]["label"].shape == (0,) and gait[:0]["speeds"].shape == (0, 0)


def test_it_is_a_mapping_of_the_channels(walk):
    with tactus.read(walk) as recording:
        assert list(recording) == ["joints", "gait", "noise"] and recording.name == "walker"
        assert recording["/joints"] is recording["joints"] and "gait" in recording and recording.get("gate") is None
        assert "tactus/misses" in recording.own_topics and len(recording["tactus/misses"]) == 0
        with pytest.raises(tactus.NotFoundError, match="no channel 'gate'; it has .*'gait'"):
            recording["gate"]
        with pytest.raises(KeyError, match="no field 'place'; the fields are position, times_ns"):
            recording["joints"]["place"]
    assert len(recording["joints"]) == 100
    with pytest.raises(tactus.ClosedError):
        recording["gait"]
    assert {name: len(series) for name, series in tactus.read(walk).items()} == {"joints": 100, "gait": 2, "noise": 0}


def test_a_span_is_in_seconds_from_the_beginning(noisy):
    assert indices(tactus.read(noisy, start=0.5, end=4)["noise"]).tolist() == list(range(500, 4001))
    assert indices(tactus.read(noisy, start=0)["noise"]).tolist() == list(range(NOISE_COUNT))
    assert len(tactus.read(noisy, start=1e30)["noise"]) == 0
    for wrong in ({"start": -1}, {"end": float("nan")}, {"start": 2, "end": 1}):
        with pytest.raises(tactus.InvalidError):
            tactus.read(noisy, **wrong)


def test_a_cut_file_gives_what_it_has_and_warns(noisy):
    os.truncate(noisy, noisy.stat().st_size * 3 // 4)
    with pytest.warns(tactus.RecordingWarning, match="is cut off") as caught:
        kept = indices(tactus.read(noisy)["noise"])
    assert 0 < len(kept) < NOISE_COUNT and kept.tolist() == list(range(len(kept)))
    assert [warning.filename for warning in caught] == [__file__]


def test_damage_is_passed_over_with_a_warning(noisy):
    with open(noisy, "r+b") as file:
        file.seek(noisy.stat().st_size // 2)
        file.write(b"damage")
    with pytest.warns(tactus.RecordingWarning) as caught:
        noise = tactus.read(noisy)["noise"]
    assert noise.lost == NOISE_COUNT - len(noise) > 0 and (indices(noise) + 1 == noise.sequences).all()
    assert "passed over: 1" in str(caught[0].message) and f"overwritten: {noise.lost}" in str(caught[1].message)
    assert {warning.filename for warning in caught} == {__file__}


def test_another_sort_of_file_is_refused(tmp_path):
    for path in (__file__, tmp_path / "absent.mcap"):
        with pytest.raises(tactus.Error, match=os.path.basename(path)):
            tactus.read(path)


def test_ctrl_c_ends_a_read_and_the_next_is_whole(noisy, monkeypatch):
    recording, fill, calls = tactus.read(noisy), tactus._library.lib.tct_recording_fill, []

    def fill_and_interrupt(*arguments):
        calls.append(fill(*arguments))
        if len(calls) == 3:
            signal.raise_signal(signal.SIGINT)
        return calls[-1]

    monkeypatch.setattr(tactus._library.lib, "tct_recording_fill", fill_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        recording["noise"]
    assert calls == [tactus._library.OK] * 3
    assert indices(recording["noise"]).tolist() == list(range(NOISE_COUNT))


def test_threads_may_share_a_recording(noisy):
    recording, lengths = tactus.read(noisy), []
    threads = [threading.Thread(target=lambda: lengths.append(len(recording["noise"]))) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert lengths == [NOISE_COUNT] * 4


def export(*arguments):
    return subprocess.run([BUILD / "bin/tactus", "export", *arguments], stdout=subprocess.PIPE, check=True).stdout


def test_json_is_what_echo_prints(tmp_path):
    c, path = Library(BUILD), tmp_path / "live.mcap"
    table = {**TABLE, "realtime": "best-effort"}
    value = packed(c_type(table, "gait"), {"label": "é\x1b", "steps": [step(1)], "speeds": [0.1], "first": step(2)})
    with own_runtime(tmp_path, table) as runtime:
        writer = c_void_p()
        c.call("tct_record_begin", runtime, bytes(path), c_bool(False))
        c.call("tct_writer_open", runtime, b"gait", c_size_t(len(value)), byref(writer))
        command = [BUILD / "bin/tactus", "echo", "walker", "gait", "--json", "--count", "3"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as echo:
            eventually(lambda: c.tactus.tct_writer_write(writer, value) != 0 or echo.poll() is not None)
            echoed = echo.communicate(timeout=PATIENCE)[0].splitlines()
    assert len(echoed) == 3 and set(echoed) <= set(export(path, "gait", "--json").splitlines())


def cells(table, spelled, value, path):
    """Yields the name, the element and the value of each column. The value is None past a sequence's end."""
    element, _, _, length = split(spelled)
    items = [value] if length is None else [*(value or []), *[None] * length][:length]
    for index, item in enumerate(items):
        name = path if length is None else f"{path}[{index}]"
        if element not in table["types"]:
            yield name, element, item
        for field, inner in table["types"].get(element, {}).items():
            yield from cells(table, inner, item and item[field], f"{name}.{field}".lstrip("."))


def check_cell(text, element, value):
    if value is None:
        assert text == ""
    elif element == "string":
        escapes = {ord(each): f"\\u{ord(each):04x}" for each in "\x1b\x7f\x85\u2028\u202e\ufeff"}
        assert text == value.translate(escapes)
    elif element.startswith("float"):
        assert np.array(float(text), element).tobytes() == np.array(value, element).tobytes()
    else:
        assert int(text) == value


@pytest.mark.parametrize("seed", range(SEED * 3, SEED * 3 + 3))
def test_random_types_come_back_as_they_were_written(tmp_path, seed):
    table, path = random_table(seed), tmp_path / "random.mcap"
    values = random_values(seed, table, 4)
    record(Library(BUILD), table, steps_of(table, values), path)
    for name, series in tactus.read(path).items():
        assert json.dumps([each.as_dict() for each in series]) == json.dumps(values.pop(name)), name
        rows = csv.DictReader(io.StringIO(export(path, name).decode(), newline=""))
        lines = map(json.loads, export(path, name, "--json").splitlines())
        for index, (value, row, line) in enumerate(zip((each.as_dict() for each in series), rows, lines, strict=True)):
            assert (int(row.pop("sequence")), int(row.pop("time_ns"))) == (index + 1, index * STEP_NS)
            assert (line["sequence"], line["time_ns"]) == (index + 1, index * STEP_NS)
            for (column, element, wanted), (_, _, in_json) in zip(
                *(cells(table, name, each, "") for each in (value, line["value"]))
            ):
                check_cell(row.pop(column), element, wanted)
                assert in_json == wanted or (element == "float32" and np.float32(in_json) == wanted)
            assert not row
    assert not values
