"""Runs runtimes, bridges and Fast DDS nodes as processes. TACTUS_BUILD_DIR names the build, by default build/test."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import pytest

TREE = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("TACTUS_BUILD_DIR", TREE / "build/test"))
TACTUS = BUILD / "bin/tactus"
PATIENCE_S = 12


def until(condition, what=None):
    """Returns the condition's first true result."""
    end = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < end, f"gave up waiting: {what() if what else ''}"
        time.sleep(0.02)
    return result


class Process:
    """`lines` has what it has printed so far, on either output."""

    def __init__(self, command, environment):
        self.popen = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment, text=True
        )
        self.lines = []
        self.gatherer = threading.Thread(target=self.gather)
        self.gatherer.start()

    def gather(self):
        for line in self.popen.stdout:
            self.lines.append(line.rstrip("\n"))

    def tell(self, line):
        print(line, file=self.popen.stdin, flush=True)

    def find(self, text, since=0):
        return [line for line in self.lines[since:] if text in line]

    def expect(self, text, since=0):
        return until(lambda: self.find(text, since), lambda: f"{text!r} in {self.lines[-20:]}")[0]

    def wait(self):
        status = self.popen.wait(PATIENCE_S)
        self.gatherer.join()
        return status

    def stop(self):
        self.popen.terminate()
        assert self.wait() == 0, self.lines

    def kill(self):
        self.popen.kill()
        self.wait()

    def peak_memory_kib(self):
        status = Path(f"/proc/{self.popen.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0])


class Computer:
    """It has shared memory of its own. `prefix` is what puts a command in its network namespace."""

    def __init__(self, prefix=(), **variables):
        self.prefix = list(prefix)
        self.directory = Path(tempfile.mkdtemp(prefix="tactus-tests-", dir="/dev/shm"))
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("ROS_", "CYCLONEDDS_"))}
        self.environment = {**inherited, "TACTUS_SHM_DIR": str(self.directory), **variables}
        self.processes = []

    def start(self, *command, **variables):
        self.processes.append(Process(self.prefix + [str(word) for word in command], {**self.environment, **variables}))
        return self.processes[-1]

    def tactus(self, *words):
        done = subprocess.run(
            [TACTUS, *words], env=self.environment, capture_output=True, text=True, timeout=PATIENCE_S
        )
        return done.stdout if done.returncode == 0 else None

    def run(self, channels, *options, name="walker", **more):
        cycle = {"name": "servo", "rate": "100Hz", "spin": "off", "watchdog": "off", "tasks": [{"name": "control"}]}
        table = {"tactus": 1, "realtime": "best-effort", "channels": channels, "cycles": [cycle], **more}
        path = self.directory / f"{name}.yaml"
        path.write_text(json.dumps(table))
        process = self.start(TACTUS, "run", path, *options)
        until(lambda: self.tactus("list", name), lambda: process.lines)
        return process

    def bridge(self, name="walker", *options, **variables):
        process = self.start(TACTUS, "bridge", name, *options, **variables)
        process.expect("bridging")
        return process

    def node(self):
        return self.start(BUILD / "bin/fast_dds_node", self.environment["ROS_DOMAIN_ID"])

    def put(self, channel, value, name="walker"):
        words = [f"{key}={json.dumps(field, ensure_ascii=False)}" for key, field in value.items()]
        assert self.tactus("put", name, channel, *words) is not None

    def echo(self, channel, name="walker"):
        """Its values come to `values`, from when this returns."""
        before = self.row("channels", channel, name)["peer_readers"]
        process = self.start(TACTUS, "echo", name, channel, "--json")
        until(lambda: self.row("channels", channel, name)["peer_readers"] > before)
        return process

    def row(self, part, channel, name="walker"):
        report = json.loads(until(lambda: self.tactus("stats", name, "--json")))
        return next(row for row in report[part] if row["name"] == channel)

    def await_topic(self, channel, name="walker", **wanted):
        """Waits until the topic's row in the report has those numbers, or for `trouble` that text in it."""

        def has_them():
            row = self.row("ros", channel, name)
            is_met = (
                value in (row[key] or "") if isinstance(value, str) else row[key] == value
                for key, value in wanted.items()
            )
            return all(is_met) and row

        return until(has_them, lambda: self.row("ros", channel, name))

    def close(self):
        for process in self.processes:
            process.kill()
            print(process.popen.args, *process.lines[-30:], sep="\n    ")
        shutil.rmtree(self.directory)
        assert not any(process.find("Sanitizer") or process.find("runtime error") for process in self.processes)


def values(echo):
    return [json.loads(line)["value"] for line in echo.lines if line.startswith("{")]


def publishing(name, kind, type_, topic, ros=None, **more):
    return {
        "name": name,
        "kind": kind,
        "type": type_,
        "share": "write",
        "ros": {"publish": topic, **(ros or {})},
        **more,
    }


def subscribing(name, kind, type_, topic, ros=None, **more):
    return {"name": name, "kind": kind, "type": type_, "ros": {"subscribe": topic, **(ros or {})}, **more}


@pytest.fixture
def here():
    """This computer, with DDS on its loopback, in a domain that a real robot is unlikely to have."""
    computer = Computer(ROS_LOCALHOST_ONLY="1", ROS_DOMAIN_ID=str(50 + os.getpid() % 50))
    yield computer
    computer.close()
