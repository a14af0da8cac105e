"""What the tests share. TACTUS_BUILD_DIR names the build; the default is build/test."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

TREE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TACTUS_BUILD_DIR", TREE / "build/test"))
os.environ.update(TACTUS_LIBRARY=str(BUILD / "lib/libtactus.so"), PYTHONPATH=str(TREE / "python"))
os.environ.update(OPENBLAS_NUM_THREADS="1", PYTHONDONTWRITEBYTECODE="1")
sys.path[:0] = [str(TREE / "python"), str(TREE / "tests/types")]


def channel(name, kind, type_, **more):
    return {"name": name, "kind": kind, "type": type_, "share": "write", **more}


TABLE = {
    "tactus": 1,
    "name": "arm",
    "realtime": "best-effort",
    "rearm": "operator",
    "types": {
        "joints": {"position": "float64[3]", "velocity": "float64[3]"},
        "torques": {"torque": "float32[3]"},
        "step": {"foot": "uint8", "target": "float32[2]"},
        "mixed": {
            "flag": "bool",
            "flags": "bool[2]",
            "small": "int8",
            "big": "uint64",
            "wide": "int64[2]",
            "levels": "uint8[3]",
            "gain": "float32",
            "pose": "float64[3]",
            "label": "string<=5",
            "names": "string<=3[<=2]",
            "ranges": "float32[<=3]",
            "first": "step",
            "steps": "step[<=2]",
            "self": "int32",
            "time_ns": "int64",
        },
    },
    "channels": [
        channel("state", "latest", "joints"),
        channel("action", "latest", "torques"),
        channel("mixed", "latest", "mixed"),
        channel("aging", "latest", "int32", max_age="10s"),
        channel("jobs", "fifo", "int32", capacity=4, when_full="reject", max_age="10s"),
        channel("news", "topic", "int32"),
        channel("legs", "latest", "sensor_msgs/msg/JointState", bounds=4),
        channel("nothing", "topic", "std_msgs/msg/Empty"),
        channel("guarded", "latest", "int32", share="read"),
        {"name": "raw", "kind": "latest", "size": 4, "share": "write"},
    ],
    "params": {
        "kp": {"type": "float64", "default": 60, "min": 0, "max": 100},
        "kd": {"type": "float32[3]", "default": [2, 2, 1]},
        "gait": {"type": "string<=31", "default": "walk"},
        "lead": {"type": "step", "default": {"foot": 1}},
    },
    "commands": [{"name": "place", "cycle": "servo", "type": "step"}],
    "cycles": [{"name": "servo", "rate": "100Hz", "spin": "off", "watchdog": "off", "tasks": [{"name": "control"}]}],
}


class Controller:
    """A `tactus run` of a table."""

    def __init__(self, directory):
        self.path = directory / "table.yaml"
        self.process = None

    def start(self, table=TABLE):
        self.path.write_text(json.dumps(table))
        self.process = subprocess.Popen([BUILD / "bin/tactus", "run", self.path], stdout=subprocess.DEVNULL)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


@pytest.fixture(autouse=True)
def own_shared_memory(monkeypatch):
    directory = tempfile.mkdtemp(prefix="tactus-tests-", dir="/dev/shm")
    monkeypatch.setenv("TACTUS_SHM_DIR", directory)
    yield
    shutil.rmtree(directory)


@pytest.fixture
def controller(tmp_path):
    started = Controller(tmp_path)
    started.start()
    yield started
    started.kill()


@pytest.fixture
def robot(controller):
    import tactus

    with tactus.attach("arm", timeout=30) as attached:
        yield attached
