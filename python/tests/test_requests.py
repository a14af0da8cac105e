"""Finding a runtime and the library; parameters, commands and an operator's actions."""

import contextlib
import ctypes
import os
import pickle
import shutil
import struct
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
from conftest import TABLE, TREE, Controller
from support import PATIENCE, eventually, own_runtime, script

import tactus
from tactus import _library


@pytest.fixture
def running(robot):
    eventually(lambda: robot.describe()["state"] == "running")
    return robot


def test_discovery(controller, robot):
    assert tactus.runtimes() == [("arm", controller.process.pid, os.geteuid())]
    assert robot.channels()["guarded"][:3] == ("guarded", "latest", "read")
    assert robot.channels()["state"].dtype == robot.reader("state").dtype


def test_attach_waits_for_the_runtime(tmp_path):
    assert tactus.runtimes() == []
    with pytest.raises(tactus.NotFoundError, match='"arm"') as refusal:
        tactus.attach("arm", timeout=0)
    assert pickle.loads(pickle.dumps(refusal.value)).status == "TCT_NOT_FOUND"
    for name in ("a/b", "arm\0", None):
        with pytest.raises(tactus.InvalidError, match="name"):
            tactus.attach(name, timeout=None)
    controller = Controller(tmp_path)
    timer = threading.Timer(0.12, controller.start)
    timer.start()
    try:
        assert tactus.attach("arm", timeout=PATIENCE).describe()["name"] == "arm"
    finally:
        timer.join()
        controller.kill()


def test_parameters(running):
    gait = '"\\\n\x7f\x85é\u2028\U0001f9be'
    running.set(kp=np.float64(1e-7), kd=np.array([1, 2, 0.5], np.float32), gait=gait, lead={"foot": np.uint8(3)})
    expected = {"kp": 1e-7, "kd": [1, 2, 0.5], "gait": gait, "lead": {"foot": 3, "target": [0, 0]}}
    assert running.get() == expected
    for wrong, complaint in [
        ({"kp": 101}, "kp: .*max"),
        ({"kp": float("nan")}, "kp"),
        ({"kp": None}, "kp"),
        ({"kd": 1}, "kd"),
        ({"kd": [1, 1j, 1]}, r"kd\[1\]"),
        ({"lead": {"foot": 1.5}}, "foot"),
        ({"ki": 1}, "ki"),
    ]:
        with pytest.raises(tactus.Error, match=complaint):
            running.set(gait="run", **wrong)
    running.set({"lead.target": [1, 2]})
    assert running.get("lead") == {"foot": 3, "target": [1, 2]}
    running.set(running.get(), kp=70)
    assert running.get("kp") == 70 and running.get("gait") == gait
    with pytest.raises(tactus.NotFoundError, match='no parameter "ki"; it has kp, '):
        running.get("ki")


@contextlib.contextmanager
def commanded(directory, place):
    """Yields a robot whose command `place` calls that function, with the address of its value."""
    kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
    function = kind(lambda context, arguments, result: place(arguments))
    table = TABLE | {"cycles": [{"name": "servo", "rate": "100Hz", "spin": "off", "watchdog": "off"}]}
    with own_runtime(directory, table) as runtime, tactus.attach("arm") as robot:
        _library.call(_library.lib.tct_command_bind, runtime, b"place", function, None)
        _library.call(_library.lib.tct_start, runtime)
        yield robot


def test_a_slow_request_holds_up_no_wait_and_no_fault(tmp_path):
    has_begun, may_end = threading.Event(), threading.Event()

    def place(arguments):
        has_begun.set()
        return not may_end.wait(PATIENCE)

    with commanded(tmp_path, place) as robot, ThreadPoolExecutor() as pool:
        reader = robot.reader("news")
        request = pool.submit(robot.call, "place")  # which gives up on the command after 2s
        try:
            assert has_begun.wait(PATIENCE)
            with pytest.raises(TimeoutError):
                reader.wait(0)
            robot.fault()
            assert not wait([request], 0.02).done
        finally:
            may_end.set()


def test_a_command_that_is_only_queued_raises(tmp_path):
    table = TABLE | {"cycles": [{"name": "servo", "period": "1h", "offset": "1h"}], "wind_down": "1h"}
    with own_runtime(tmp_path, table) as runtime, tactus.attach("arm") as robot:
        _library.call(_library.lib.tct_command_bind, runtime, b"place", _library.libc.abort, None)
        _library.call(_library.lib.tct_start, runtime)
        with pytest.raises(tactus.PendingError, match="still in the queue"):
            robot.call("place")
        robot.stop(cut_short=True)
        eventually(lambda: robot.describe()["state"] == "stopped")


def test_commands(tmp_path):
    received = []

    def place(arguments):
        received.append(struct.unpack("Bff", ctypes.string_at(arguments, 12)))
        return received[-1][0] == 9

    with commanded(tmp_path, place) as robot:
        robot.call("place", foot=2, target=np.array([0.5, 1]))
        robot.call("place")
        with pytest.raises(tactus.Error) as failure:
            robot.call("place", np.zeros((), robot.channels()["mixed"].dtype)["first"], foot=9)
        assert failure.value.status == "TCT_TASK_FAILED"
        with pytest.raises(tactus.NotFoundError, match="jump"):
            robot.call("jump")
    assert received == [(2, 0.5, 1), (0, 0, 0), (9, 0, 0)]


def test_fault_rearm_and_stop(controller, running):
    assert running.report()["cycles"][0]["name"] == "servo"
    running.fault(RuntimeError("too hot \ud800"))
    assert "too hot" in running.describe()["fault"]
    with pytest.raises(tactus.Error) as refusal:
        running.call("place")
    assert refusal.value.status == "TCT_FAULTED"
    running.rearm()
    assert running.describe()["fault"] is None
    running.stop()
    controller.process.wait(PATIENCE)


def test_the_constants_are_the_headers():
    source = f"""
        #include <tactus/recording.h>
        #include <tactus/tactus.h>
        _Static_assert(TCT_OK == {_library.OK} && TCT_TIMED_OUT == {_library.TIMED_OUT}, "");
        _Static_assert(TCT_EMPTY == {_library.EMPTY} && TCT_STALE == {_library.STALE}, "");
        _Static_assert(TCT_NOW == {_library.NOW} && TCT_FORMAT_JSON == {_library.FORMAT_JSON}, "");
    """
    mirrors = dict(error=_library.CError, sample=_library.CSample, type_id=_library.CTypeId)
    mirrors.update(peer_entry=_library.CPeerEntry, recording_info=_library.CRecordingInfo)
    mirrors.update(topic=_library.CTopic, columns=_library.CColumns)
    for name, mirror in mirrors.items():
        source += f'_Static_assert(sizeof(struct tct_{name}) == {ctypes.sizeof(mirror)}, "");\n'
        for field, _ in mirror._fields_:
            source += f'_Static_assert(offsetof(struct tct_{name}, {field}) == {getattr(mirror, field).offset}, "");\n'
    subprocess.run(["cc", f"-I{TREE}/include", "-fsyntax-only", "-xc", "-"], input=source, text=True, check=True)


def test_a_library_of_another_version_is_refused(tmp_path):
    shutil.copytree(TREE / "python/tactus", tmp_path / "tactus")
    source = tmp_path / "tactus/_library.py"
    source.write_text(source.read_text().replace(f'VERSION = "{tactus.__version__}"', 'VERSION = "9.8.7"'))
    with script("import tactus", cwd=tmp_path) as process:
        complaint = process.communicate(timeout=PATIENCE)[1].splitlines()[-1]
    assert complaint.startswith("ImportError") and "9.8.7" in complaint and tactus.__version__ in complaint
