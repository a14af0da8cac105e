"""Closing, collecting, forking, interrupting and exiting."""

import copy
import gc
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import PATIENCE, eventually, script

import tactus


def peers(robot):
    return len(robot.describe()["peers"])


def test_use_after_close_is_an_error(robot):
    reader, writer = robot.reader("news"), robot.writer("news")
    robot.close()
    robot.close()
    reader.close()
    uses = [reader.read, reader.wait, reader.fileno, lambda: list(reader), writer.write, robot.describe, robot.report]
    for use in [*uses, robot.get, robot.set, robot.fault, robot.check, lambda: robot.reader("news")]:
        with pytest.raises(tactus.ClosedError, match="is closed"):
            use()


def test_a_close_ends_other_threads_waits(robot):
    waiting, iterating = robot.reader("news"), robot.reader("news")
    with ThreadPoolExecutor() as pool:
        wait, loop = pool.submit(waiting.wait), pool.submit(list, iterating)
        time.sleep(0.1)
        robot.close()
        assert isinstance(wait.exception(PATIENCE), tactus.ClosedError) and loop.result(PATIENCE) == []


def test_a_close_is_not_starved_by_a_reader_that_keeps_getting_values(robot):
    reader, writer = robot.reader("news"), robot.writer("news")
    with ThreadPoolExecutor() as pool:
        loop = pool.submit(list, reader)
        time.sleep(0.01)
        pool.submit(reader.close)
        eventually(lambda: "closed" in repr(reader))
        eventually(lambda: writer.write(1) and loop.done())
        assert len(loop.result()) <= 1


def test_a_close_may_come_at_any_moment(robot):
    def use(other):
        with pytest.raises(tactus.ClosedError):
            while True:
                with other.reader("news") as reader, other.writer("news") as writer:
                    writer.write(1)
                    reader.wait(PATIENCE)
                    other.get()

    with ThreadPoolExecutor() as pool:
        for attempt in range(30):
            other = tactus.attach("arm")
            users = [pool.submit(use, other) for _ in range(2)]
            time.sleep(attempt * 1e-4)
            other.close()
            for user in users:
                user.result(PATIENCE)
    eventually(lambda: peers(robot) == 1)


def test_a_signal_handler_may_close(robot):
    reader = robot.reader("news")
    earlier = signal.signal(signal.SIGALRM, lambda *_: robot.close())
    signal.setitimer(signal.ITIMER_REAL, 0.02)
    try:
        with pytest.raises(tactus.ClosedError):
            reader.wait(PATIENCE)
    finally:
        signal.signal(signal.SIGALRM, earlier)


def test_what_is_dropped_is_given_back(robot):
    descriptors, threads = (len(os.listdir(f"/proc/self/{what}")) for what in ("fd", "task"))
    writer = tactus.attach("arm").writer("state")
    gc.collect()
    assert writer.write() and peers(robot) == 2
    del writer
    eventually(lambda: peers(robot) == 1)

    other = tactus.attach("arm")
    other.cycle = other.writer("state")
    del other
    gc.collect()
    eventually(lambda: peers(robot) == 1)
    assert len(os.listdir("/proc/self/fd")) == descriptors
    eventually(lambda: len(os.listdir("/proc/self/task")) == threads)


def test_a_forked_child_attaches_for_itself(robot):
    reader, writer, idle = robot.reader("news"), robot.writer("news"), robot.reader("state")
    waiter = threading.Thread(target=list, args=[idle])  # which holds its lock at the fork
    waiter.start()

    def child():
        for use in (idle.read, reader.wait, writer.write, robot.get):
            with pytest.raises(tactus.ClosedError, match="fork"):
                use()
        robot.close()
        with tactus.attach("arm") as own:
            own.writer("news").write(1)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(PATIENCE)
    idle.close()
    waiter.join()
    assert process.exitcode == 0 and reader.wait(PATIENCE)["data"] == 1
    assert writer.write(2) and reader.read()["data"] == 2
    with pytest.raises(TypeError, match="tactus.attach"):
        copy.copy(reader)


@pytest.mark.parametrize("wait", ["reader.wait()", "tactus.attach('absent', timeout=None)"])
def test_ctrl_c_ends_a_wait(robot, wait):
    source = f"""
        import signal, tactus
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with tactus.attach("arm") as robot:
            reader = robot.reader("news")
            print(flush=True)
            {wait}
    """
    with script(source) as process:
        process.stdout.readline()
        time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=PATIENCE)[1].endswith("KeyboardInterrupt\n")


def test_an_exit_with_threads_at_work_is_quiet(robot):
    source = """
        import threading, time, tactus
        robot = tactus.attach("arm")
        writer, unused = robot.writer("news"), robot.reader("state")
        for job in (robot.reader("news"), robot.reader("state"), iter(writer.write, None), iter(robot.get, None)):
            threading.Thread(target=all, args=[job], daemon=True).start()
        time.sleep(0.05)
    """
    with script(source) as process:
        assert process.communicate(timeout=PATIENCE) == ("", "") and process.returncode == 0
    eventually(lambda: peers(robot) == 1)
