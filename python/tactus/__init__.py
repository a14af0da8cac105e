"""Read and write a Tactus runtime's channels, set its parameters and send it commands, from another process.

    with tactus.attach("arm") as robot:
        state, action = robot.reader("state"), robot.writer("action")
        for value in state:
            action.write(torque=-0.5 * value["position"])

And read its recordings:

    tactus.read("walk.mcap")["state"]["position"]
"""

from ._channels import Reader, Sample, Writer
from ._errors import (
    BusyError,
    ClosedError,
    Error,
    InvalidError,
    NotFoundError,
    NotRunningError,
    PendingError,
    RecordingWarning,
    TimeoutError,
)
from ._library import VERSION
from ._recording import Recording, read
from ._records import Record, dtype_of
from ._robot import Channel, Robot, Runtime, attach, runtimes
from ._series import Series

__version__ = VERSION

__all__ = [
    "BusyError",
    "Channel",
    "ClosedError",
    "Error",
    "InvalidError",
    "NotFoundError",
    "NotRunningError",
    "PendingError",
    "Reader",
    "Record",
    "Recording",
    "RecordingWarning",
    "Robot",
    "Runtime",
    "Sample",
    "Series",
    "TimeoutError",
    "Writer",
    "attach",
    "dtype_of",
    "read",
    "runtimes",
]
