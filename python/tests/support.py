"""Waiting, scripts, and a runtime in the test's own process."""

import contextlib
import json
import subprocess
import sys
import textwrap
import time
from ctypes import byref, c_void_p

from tactus._library import call, lib

PATIENCE = 30  # seconds for what should take milliseconds


def eventually(condition):
    until = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < until
        time.sleep(0.002)
    return result


@contextlib.contextmanager
def script(source, **options):
    command = [sys.executable, "-c", textwrap.dedent(source)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def own_runtime(directory, table):
    """Yields the `struct tct_runtime *`, for a test that plays the C program."""
    path = directory / "own.yaml"
    path.write_text(json.dumps(table))
    runtime = c_void_p()
    call(lib.tct_open, bytes(path), byref(runtime))
    try:
        yield runtime
    finally:
        lib.tct_close(runtime)
