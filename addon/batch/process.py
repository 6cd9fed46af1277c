"""Sharing a process with Blender, which prints from C and may crash or hang as the interpreter exits."""

import io
import os
import shutil
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, TextIO

STDOUT, STDERR = 1, 2


def take_streams() -> tuple[TextIO, TextIO]:
    """Standard output and error, for our use alone. Whatever else is printed from now on goes to the error."""
    # The number of a closed stream would go to the next file that is opened.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= STDERR:
        pass
    os.close(spare)
    streams = _own_copy(STDOUT, sys.stdout), _own_copy(STDERR, sys.stderr)
    os.dup2(streams[1].fileno(), STDOUT)
    return streams


def divert_blender(path: str | Path = os.devnull) -> None:
    """Send whatever Blender prints to this file."""
    with Path(path).open("wb") as log:
        os.dup2(log.fileno(), STDOUT)
        os.dup2(log.fileno(), STDERR)


def interrupt_on_signals() -> None:
    """Blender's own handler only sets a flag, and being terminated would leave the workers running."""
    for name in "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK":
        number = getattr(signal, name, None)
        if number is not None and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):
            signal.signal(number, signal.default_int_handler)


def leave(status: int) -> NoReturn:
    """Exit with this very status, without Blender's teardown."""
    for stream in sys.stdout, sys.stderr:
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()
    if "bpy" in sys.modules:
        session = Path(sys.modules["bpy"].app.tempdir)
        # Where Blender could not make a folder of its own, this is the system's.
        if session.name.startswith("blender_"):
            shutil.rmtree(session, ignore_errors=True)
    os._exit(status)


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="collision-check-", ignore_cleanup_errors=True)


def temporary_variables(folder: Path) -> dict[str, str]:
    """With these in its environment, whatever a killed Blender leaves behind is in the folder."""
    return dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder))


def _own_copy(descriptor: int, stream: TextIO | None) -> TextIO:
    # Through `open`, a Windows console gets every character, whatever its code page.
    binary = open(os.dup(descriptor), "wb")  # noqa: PTH123, SIM115
    # Python would give a pipe or a file the system's code page, which may hold no Chinese.
    encoding = stream.encoding if stream and binary.isatty() else "utf-8"
    return io.TextIOWrapper(binary, encoding, errors="backslashreplace", line_buffering=True)
