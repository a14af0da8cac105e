"""Follows docs/tutorial.md against an installed copy: writes its files, runs its commands, and looks for its output."""

import json
import os
import re
import struct
import subprocess
import sys

from conftest import BUILD, TREE, until

BLOCK = re.compile(r"(?:^`(?P<file>[\w.]+)`:\n\n)?^```(?P<language>\w+)\n(?P<text>.*?)^```$", re.M | re.S)


class Reader:
    """Types each command in turn. As a person would, it waits for a program in the background to come up."""

    def __init__(self, computer):
        self.computer = computer
        self.background = None
        self.printed_before = {}

    def value(self, *words):
        return json.loads(until(lambda: self.computer.tactus(*words, "--json")))

    def waist(self):
        return self.value("echo", "arm_driver", "state", "--count=1")["value"]["position"][0]

    def begin(self, line):
        self.background = self.computer.start("bash", "-c", "exec " + line.removesuffix("&"))
        if "bridge" in line:
            self.background.expect("bridging")
        else:
            name = "reach" if "tactus run" in line else "arm_driver"
            until(lambda: any(c["ticks"] for c in self.value("stats", name)["cycles"]), lambda: self.background.lines)

    def publish(self, line):
        topic, package, message, x = re.search(r"(/\w+) (\w+)/msg/(\w+) '{x: (.*)}'", line).groups()
        node = self.computer.node()
        node.tell(f"writer {topic} {package}::msg::dds_::{message}_ reliable")
        send = f"send {topic} 1 0 00010000{struct.pack('<3d', float(x), 0, 0).hex()}"
        until(lambda: node.tell(send) or abs(self.waist() - float(x)) < 0.01)
        node.kill()

    def run(self, line):
        process = self.computer.start("bash", "-c", line)
        process.popen.wait(120)
        status = re.search(r"# exits (\d)$", line)
        assert process.wait() == int(status[1] if status else 0), (line, process.lines)

    def type(self, text):
        self.printed_before = {process: len(process.lines) for process in self.computer.processes}
        for line in text.splitlines():
            if line.endswith("&"):
                self.begin(line)
            elif "ros2 topic pub" in line:
                self.publish(line)
            else:
                self.run(line.replace("$!", str(self.background.popen.pid)) if "$!" in line else line)

    def printed(self):
        return [line for each in self.computer.processes for line in each.lines[self.printed_before.get(each, 0) :]]

    def see(self, text):
        for line in text.splitlines():
            pattern = re.escape(line).replace(r"\.\.\.", ".*")
            until(lambda: any(re.fullmatch(pattern, each) for each in self.printed()), lambda: (line, self.printed()))


def test_every_step_goes_as_the_page_says(here, tmp_path, monkeypatch):
    prefix = tmp_path / "prefix"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True, stdout=subprocess.DEVNULL)
    here.environment.update(
        PATH=f"{prefix}/bin:{BUILD}/bin:{os.path.dirname(sys.executable)}:{os.environ['PATH']}",
        CMAKE_PREFIX_PATH=str(prefix),
        PYTHONUSERBASE=str(prefix),
        CMAKE_BUILD_PARALLEL_LEVEL="2",
    )
    monkeypatch.chdir(tmp_path)

    reader = Reader(here)
    for block in BLOCK.finditer((TREE / "docs/tutorial.md").read_text()):
        if block["file"]:
            (tmp_path / block["file"]).write_text(block["text"])
        else:
            {"sh": reader.type, "text": reader.see}[block["language"]](block["text"])

    assert reader.background.wait() == 0
    assert here.tactus("list", "--names", "runtimes").split() in ([], ["reach"])  # a fault leaves its telemetry
    assert (tmp_path / "state.csv").read_text().count("\n") > 1000
    assert "the torque is past" in (tmp_path / "fall.html").read_text()
