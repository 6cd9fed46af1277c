"""Why a process with Blender in it died, from its exit status and its last messages."""

import os
import re
import signal
from pathlib import Path

OUT_OF_MEMORY = "ran out of memory"
MEMORY_ADVICE = "use fewer --jobs, or give it more"
_LOG_BYTES = 100_000
# Blender's allocator says so and returns null, and the crash follows. The rest are from C++, Python, and the loader.
_NO_MEMORY = re.compile(
    r"alloc\w*(?: array)? returns null|bad_alloc|MemoryError|out of memory|cannot allocate memory"
    r"|memory allocation.* failed|failed to map segment",
    re.IGNORECASE,
)
_WINDOWS_NO_MEMORY = 0xC0000017, 0xC000012D  # STATUS_NO_MEMORY and STATUS_COMMITMENT_LIMIT.


def describe_crash(status: int, log: str) -> str:
    return _lack_of_memory(status, log) or f"Blender crashed on it ({_name(status)})"


def describe_failed_start(status: int, log: str) -> str:
    last_line = log.strip().rpartition("\n")[2]
    return _lack_of_memory(status, log) or f"Blender did not start ({_name(status)}): {last_line}"


def log_tail(path: Path, start: int = 0) -> tuple[str, int]:
    """The last of a log from this byte on, and where it ends. One that cannot be read is empty."""
    try:
        with path.open("rb") as log:
            end = log.seek(0, os.SEEK_END)
            log.seek(max(start, end - _LOG_BYTES))
            return log.read().decode("utf-8", "replace"), end
    except OSError:
        return "", start


def _lack_of_memory(status: int, log: str) -> str | None:
    if status in _WINDOWS_NO_MEMORY or _NO_MEMORY.search(log):
        return f"Blender {OUT_OF_MEMORY} and crashed ({_name(status)}); {MEMORY_ADVICE}"
    if _name(status) == "SIGKILL":  # The kernel's way, and a container's, which leaves no message.
        return f"Blender was killed (SIGKILL), most likely because it {OUT_OF_MEMORY}; {MEMORY_ADVICE}"
    return None


def _name(status: int) -> str:
    names = {-number: number.name for number in signal.Signals}
    return names.get(status, f"exit status {status}")
