"""Round trips between two Python processes, through a runtime's channels and through a Unix socket. Prints JSON.

Usage: python_round_trip.py BUILD_DIR [--rounds N] [--trips N] [--cpus A,B]

Each side reads a value, takes its array, and writes that array back:
  tactus        `wait()` or `read(only_new=True)`, then `write(data=value["data"])`
  socket        the same records through SOCK_SEQPACKET, with one frombuffer and one send, and no checks
  socket_bytes  the least that a socket can do: `send(recv())`, with nothing decoded

in each of these modes:
  blocking      one trip follows another at once, so `wait` mostly finds its value while it is still polling
  paced         the same calls with 1 ms between trips, so the other side is asleep; a tenth as many trips
  polling       neither side ever sleeps

The ways take turns within each round. `cpu_ns` is both processes' CPU time for one trip.
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import platform
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads spin

import numpy as np  # noqa: E402

SIZES = (64, 4096)
WARM_UP_TRIPS = 200
PATIENCE_S = 30


class Case(NamedTuple):
    via: str
    mode: str
    size_bytes: int

    def share_of(self, trips: int) -> int:
        return max(trips // 10, 1) if self.mode == "paced" else trips


class End(NamedTuple):
    """One side's calls. `send` takes what `receive` returns."""

    send: Callable[[Any], object]
    receive: Callable[[], Any]


def tactus_end(robot: Any, case: Case, source: str, target: str, stack: contextlib.ExitStack) -> End:
    reader = stack.enter_context(robot.reader(f"{source}{case.size_bytes}"))
    writer = stack.enter_context(robot.writer(f"{target}{case.size_bytes}"))
    reader.read()  # what an earlier case left

    def poll() -> Any:
        while (value := reader.read(only_new=True)) is None:
            pass
        return value["data"]

    def wait() -> Any:
        return reader.wait(PATIENCE_S)["data"]

    return End(lambda data: writer.write(data=data), poll if case.mode == "polling" else wait)


def socket_end(link: socket.socket, case: Case) -> End:
    size, dtype = case.size_bytes, np.dtype([("data", "float64", (case.size_bytes // 8,))])
    decodes = case.via == "socket"
    link.setblocking(case.mode != "polling")

    def receive() -> Any:
        while True:
            try:
                data = link.recv(size)
            except BlockingIOError:
                continue
            return np.frombuffer(data, dtype)[0]["data"] if decodes else data

    return End(lambda data: link.send(data), receive)


def ends(cases: list[Case], link: socket.socket, source: str, target: str) -> Iterator[End]:
    import tactus

    with tactus.attach("python-bench", PATIENCE_S) as robot:
        for case in cases:
            with contextlib.ExitStack() as stack:
                yield tactus_end(robot, case, source, target, stack) if case.via == "tactus" else socket_end(link, case)


def echo(cases: list[Case], link: socket.socket, control: Connection, trips: int, cpu: int) -> None:
    os.sched_setaffinity(0, {cpu})
    for (send, receive), case in zip(ends(cases, link, "ping", "pong"), cases):
        control.send(None)
        for _ in range(WARM_UP_TRIPS):
            send(receive())
        began_ns = time.process_time_ns()
        for _ in range(case.share_of(trips)):
            send(receive())
        control.send(time.process_time_ns() - began_ns)
        control.recv()


def time_trips(end: End, case: Case, trips: int) -> tuple[list[int], int]:
    """Returns each trip's time, and this process's CPU time for them all."""
    send, receive = end
    sent = np.random.default_rng().random(case.size_bytes // 8)
    data, clock, times_ns = sent, time.perf_counter_ns, []
    for _ in range(WARM_UP_TRIPS):
        send(data)
        data = receive()
    cpu_ns = time.process_time_ns()
    for _ in range(case.share_of(trips)):
        if case.mode == "paced":
            time.sleep(0.001)
        began_ns = clock()
        send(data)
        data = receive()
        times_ns.append(clock() - began_ns)
    cpu_ns = time.process_time_ns() - cpu_ns
    if bytes(data) != sent.tobytes():
        sys.exit(f"{case} changed the value")
    return times_ns, cpu_ns


def measure(cases: list[Case], trips: int, cpus: list[int]) -> list[dict[str, Any]]:
    near, far = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    control, far_control = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(
        target=echo, args=(cases, far, far_control, trips, cpus[-1]), daemon=True
    )
    child.start()
    far.close()
    far_control.close()
    os.sched_setaffinity(0, {cpus[0]})
    times_ns: dict[Case, list[int]] = {case: [] for case in cases}
    cpu_ns = dict.fromkeys(cases, 0)
    for end, case in zip(ends(cases, near, "pong", "ping"), cases):
        control.recv()
        round_ns, own_cpu_ns = time_trips(end, case, trips)
        times_ns[case] += round_ns
        cpu_ns[case] += own_cpu_ns + control.recv()
        control.send(None)
    child.join()
    return [
        case._asdict()
        | {f"p{rank}_ns": round(float(np.percentile(times, rank))) for rank in (50, 90, 99)}
        | {"cpu_ns": cpu_ns[case] // len(times), "trips": len(times)}
        for case, times in times_ns.items()
    ]


@contextlib.contextmanager
def owner(build: Path) -> Iterator[None]:
    """Runs the runtime that holds the channels. Values go from peer to peer without it."""
    channels = [
        {"name": f"{name}{size}", "kind": "latest", "type": f"float64[{size // 8}]", "share": "write"}
        for name in ("ping", "pong")
        for size in SIZES
    ]
    cycles = [{"name": "idle", "rate": "1Hz", "spin": "off"}]
    table = {"tactus": 1, "name": "python-bench", "realtime": "best-effort", "channels": channels, "cycles": cycles}
    with tempfile.TemporaryDirectory(prefix="tactus-bench-", dir="/dev/shm") as directory:
        os.environ["TACTUS_SHM_DIR"] = directory
        path = Path(directory, "table.yaml")
        path.write_text(json.dumps(table))
        with subprocess.Popen([build / "bin/tactus", "run", path], stdout=subprocess.DEVNULL) as process:
            try:
                yield
            finally:
                process.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description="Time round trips between two Python processes.")
    parser.add_argument("build", type=Path, help="the build directory, with bin/tactus and lib/libtactus.so")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--trips", type=int, default=2000, help="of each way in a round")
    parser.add_argument("--cpus", help="of the two processes; by default the first and the last")
    options = parser.parse_args()
    if min(options.rounds, options.trips) < 1:
        parser.error("--rounds and --trips must be at least 1")
    allowed = sorted(os.sched_getaffinity(0))
    cpus = [int(cpu) for cpu in options.cpus.split(",")] if options.cpus else [allowed[0], allowed[-1]]
    os.environ["TACTUS_LIBRARY"] = str(options.build / "lib/libtactus.so")
    sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))

    modes = ["blocking", "paced"] + ["polling"] * (cpus[0] != cpus[-1])  # two pollers need a CPU each
    cases = [Case(via, mode, size) for size in SIZES for mode in modes for via in ("tactus", "socket", "socket_bytes")]
    with owner(options.build):
        results = measure(cases * options.rounds, options.trips, cpus)
    versions = {"python": platform.python_version(), "numpy": np.__version__}
    print(json.dumps(versions | {"cpus": cpus, "round_trips": results}, indent=2))


if __name__ == "__main__":
    main()
