"""Reading, waiting and writing; stale values; restarts."""

import asyncio
import copy
import select
import threading
import time

import pytest
from conftest import TABLE
from support import PATIENCE, eventually, script

import tactus


def long_ago():
    return time.monotonic_ns() - 11_000_000_000


def test_a_sample_describes_the_value(robot):
    reader, writer = robot.reader("aging"), robot.writer("aging")
    assert reader.read() is None and reader.sample.sequence == 0
    before = time.monotonic_ns()
    writer.write(5)
    assert reader.read()["data"] == 5
    first = reader.sample
    assert (first.sequence, first.is_new, first.is_stale) == (1, True, False)
    assert before <= first.time_ns <= first.time_ns + first.age_ns <= time.monotonic_ns()
    assert reader.read()["data"] == 5 and not reader.sample.is_new and first.is_new
    assert reader.read(only_new=True) is None


def test_a_value_can_be_dated_from_a_measurement(robot):
    reader, writer = robot.reader("mixed"), robot.writer("mixed")
    measured = time.monotonic_ns() - 1000
    writer.write_at(measured, time_ns=3)
    assert reader.read()["time_ns"] == 3 and reader.sample.time_ns == measured
    writer.write()
    assert reader.read() and reader.sample.time_ns > measured
    for wrong in (time.time_ns(), time.monotonic(), -1, 2**64):
        with pytest.raises(tactus.InvalidError, match="monotonic_ns"):
            writer.write_at(wrong)


def test_a_stale_value_is_given_only_to_who_accepts_it(robot):
    careful, waiting, accepting = (robot.reader("aging", accept_stale=accepts) for accepts in (False, False, True))
    robot.writer("aging").write_at(long_ago(), 5)
    assert careful.read() is None and careful.sample.is_stale
    with pytest.raises(TimeoutError, match="stale"):
        waiting.wait(0.01)
    assert accepting.wait(0)["data"] == 5 and accepting.sample.is_stale
    assert accepting.read()["data"] == 5


@pytest.mark.parametrize("take", [tactus.Reader.read, lambda reader: reader.wait(0)])
def test_a_stale_value_does_not_hide_the_rest_of_a_queue(robot, take):
    reader, writer = robot.reader("jobs"), robot.writer("jobs")
    for _ in range(3):
        writer.write_at(long_ago(), 1)
    writer.write(2)
    assert take(reader)["data"] == 2 and reader.sample.sequence == 4 and not reader.sample.is_stale


def test_a_watcher_takes_nothing_from_a_fifo(robot):
    watcher, writer = robot.watcher("jobs"), robot.writer("jobs")
    for number in range(4):
        writer.write(number)
        assert watcher.read()["data"] == number
    with pytest.raises(tactus.BusyError, match='"jobs".*full') as refusal:
        writer.write(4)
    assert refusal.value.status == "TCT_FULL"
    reader = robot.reader("jobs")
    assert [reader.read()["data"] for _ in range(4)] == [0, 1, 2, 3]


def test_a_wait_lets_other_threads_run(robot):
    reader, writer = robot.reader("news"), robot.writer("news")
    timer = threading.Timer(0.12, writer.write, [7])
    timer.start()
    assert reader.wait(PATIENCE)["data"] == 7
    timer.join()


def test_a_wait_lasts_its_timeout(robot):
    reader = robot.reader("news")
    for timeout in (0, 0.01, 0.12):
        began = time.monotonic()
        with pytest.raises(TimeoutError, match='channel "news" had no new value'):
            reader.wait(timeout)
        assert time.monotonic() - began >= timeout
    for wrong in (-1, float("nan")):
        with pytest.raises(tactus.InvalidError, match="timeout"):
            reader.wait(wrong)


def test_waits_for_slow_values_soon_stop_polling(robot, monkeypatch):
    reader, polls, poll = robot.reader("news"), [], tactus.Reader._poll
    monkeypatch.setattr(tactus.Reader, "_poll", lambda self: polls.append(self) or poll(self))
    for _ in range(100):
        with pytest.raises(TimeoutError):
            reader.wait(1e-4)
    assert len(polls) == 6  # the 1st, 3rd, 7th, 15th, 31st and 63rd


def test_threads_may_share_a_writer(robot):
    reader, writer = robot.reader("state"), robot.writer("state")

    class Slow(list):
        def __len__(self):
            time.sleep(0)  # lets the other thread in, between two fields
            return 3

    def write(number):
        for _ in range(200):
            writer.write(position=[number] * 3, velocity=Slow([number] * 3))
            with lock:
                seen.append(reader.read())

    seen, lock = [], threading.Lock()
    threads = [threading.Thread(target=write, args=[number]) for number in (1, 2)]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, threads))
    assert len(seen) == 400 and all(value["position"][0] == value["velocity"][0] for value in seen)


@pytest.mark.parametrize("name, expected", [("news", [1, 2]), ("aging", [2])])
def test_the_descriptor_is_readable_while_there_is_more(robot, name, expected):
    reader, writer = robot.reader(name), robot.writer(name)
    for take in (reader.read, reader.wait, lambda: reader.read(only_new=True)):
        assert not select.select([reader], [], [], 0)[0]
        writer.write(1)
        writer.write(2)
        descriptor, got = reader.fileno(), []
        while select.select([descriptor], [], [], 0)[0] and len(got) < 5:
            got.append(take()["data"])
        assert got == expected


def test_asyncio(robot):
    reader, writer = robot.reader("news"), robot.writer("news")

    async def main():
        loop, values = asyncio.get_running_loop(), asyncio.Queue()
        loop.add_reader(reader, lambda: (value := reader.read(only_new=True)) and values.put_nowait(value))
        for number in range(3):
            loop.call_later(0.001, writer.write, number)
            assert (await asyncio.wait_for(values.get(), PATIENCE))["data"] == number
        loop.remove_reader(reader)

    asyncio.run(main())


def test_a_refusal_says_why(robot):
    with pytest.raises(tactus.NotFoundError, match='no channel "stat"; it has state, '):
        robot.reader("stat")
    with pytest.raises(tactus.InvalidError, match="share: write"):
        robot.writer("guarded")
    with robot.writer("state"), pytest.raises(tactus.BusyError, match="state"):
        robot.writer("state")
    robot.writer("state")


@pytest.mark.parametrize(
    "source, is_stale",
    [
        ("with robot: writer.write(torque=[1, 2, 3])", False),
        ("with robot: writer.write(torque=[1, 2, 3]); raise SystemExit", False),
        ("writer.write(torque=[1, 2, 3])", False),
        ("with robot: writer.write(torque=[1, 2, 3]); raise KeyboardInterrupt", True),
        ("writer.write(torque=[1, 2, 3]); 1 / 0", True),
    ],
)
def test_a_script_that_fails_leaves_its_last_value_stale(robot, source, is_stale):
    with script(f"import tactus; robot = tactus.attach('arm'); writer = robot.writer('action')\n{source}") as process:
        process.wait()
    robot.writer("action").close()  # so the runtime has seen it go
    reader = robot.reader("action", accept_stale=True)
    assert reader.read()["torque"].tolist() == [1, 2, 3]
    assert reader.sample.is_stale == is_stale


def test_handles_follow_a_restart(controller, robot, caplog):
    reader, writer = robot.reader("aging"), robot.writer("aging")
    writer.write(1)
    assert reader.read()
    controller.kill()
    eventually(lambda: reader.read() is None)
    assert reader.sample.is_stale
    eventually(lambda: not writer.write(2))
    assert writer.write(2) is False and caplog.text.count('"aging" is not being written') == 1
    with pytest.raises(tactus.TimeoutError, match='no new value in 0s: .*"arm"'):
        reader.wait(0)

    controller.start()
    eventually(lambda: writer.write(3))
    eventually(lambda: (value := reader.read()) and value["data"] == 3)
    robot.check()
    assert robot.get("kp") == 60


def test_a_restart_with_another_type_is_an_error(controller, robot):
    reader, writer, other = robot.reader("action"), robot.writer("action"), robot.reader("aging")
    controller.kill()
    table = copy.deepcopy(TABLE)
    table["types"]["torques"]["torque"] = "int32[3]"
    controller.start(table)
    with pytest.raises(tactus.InvalidError, match="torque"):
        next(iter(reader))
    with pytest.raises(tactus.TimeoutError, match="torque"):
        reader.wait(0)
    with pytest.raises(tactus.InvalidError, match="torque"):
        writer.write()
    assert robot.reader("action").dtype["torque"].base == "int32"

    timer = threading.Timer(0.2, robot.writer("aging").write, [1])
    timer.start()
    assert other.wait()  # which the refusal of the other channel does not end
    timer.join()
