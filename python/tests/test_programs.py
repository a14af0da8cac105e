"""The script on the manual's page, and the benchmark."""

import json
import os
import re
import subprocess
import sys

import yaml
from conftest import BUILD, TREE, Controller
from support import eventually, script

import tactus


def test_the_first_script_of_the_manual_outlasts_a_restart(tmp_path):
    page = (TREE / "docs/python.md").read_text()
    table, source = (re.search(f"```{language}\n(.*?)```", page, re.DOTALL)[1] for language in ("yaml", "python"))
    assert len(source.splitlines()) <= 10
    table = yaml.safe_load(table)
    table["channels"][0]["share"] = "write"  # so that the test can play the controller's part

    def is_answered(position):
        state.write(position=position)
        answer = action.read()
        return answer and answer["torque"].tolist() == [-20 * each for each in position]

    controller = Controller(tmp_path)
    try:
        controller.start(table)
        with script(source) as process, tactus.attach("arm", timeout=30) as robot:
            state, action = robot.writer("state"), robot.reader("action")
            eventually(lambda: is_answered([1, 2, 3]))
            controller.kill()
            controller.start(table)
            eventually(lambda: is_answered([4, 5, 6]))
            assert process.poll() is None
    finally:
        controller.kill()


def test_the_benchmark_runs():
    program = TREE / "rt-validation/bench/python_round_trip.py"
    cpu = min(os.sched_getaffinity(0))  # on one, nothing polls
    output = subprocess.check_output([sys.executable, program, BUILD, "--rounds=1", "--trips=10", f"--cpus={cpu}"])
    results = json.loads(output)["round_trips"]
    assert {(each["via"], each["size_bytes"]) for each in results} >= {("tactus", 64), ("socket", 4096)}
    assert all(0 < each["p50_ns"] <= each["p99_ns"] for each in results)
