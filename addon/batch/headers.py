"""What the first bytes of a file say about why it will not open."""

import gzip
import importlib
import re
import stat
from pathlib import Path

from ...core.level.errors import CheckError

HEADER_BYTES = 64
GZIP, ZSTANDARD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
# "BLENDER-v402" up to Blender 4.5, and "BLENDER17-01v0502" since.
BLEND_HEADER = re.compile(rb"BLENDER(?:[-_][vV](\d{3})|\d\d-\d\dv(\d{4}))")


def require_readable(path: Path) -> None:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise CheckError("not a regular file")
        with path.open("rb") as file:
            header = file.read(HEADER_BYTES)
    except OSError as error:
        raise CheckError(f"cannot be read: {error.strerror}") from error
    if not header:
        raise CheckError("the file is empty")
    if header.startswith(b"version https://git-lfs"):
        raise CheckError("a Git LFS pointer, not the file itself: run `git lfs pull`")


def blend_version(path: Path) -> tuple[int, int] | None:
    """The version of Blender that saved the file, if its header can be read."""
    try:
        match = BLEND_HEADER.match(_unpacked_header(path))
    except Exception:  # Each decompressor has errors of its own, and this only improves a message.
        return None
    return divmod(int(match[1] or match[2]), 100) if match else None


def _unpacked_header(path: Path) -> bytes:
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
        file.seek(0)
        if header.startswith(GZIP):
            return gzip.GzipFile(fileobj=file).read(HEADER_BYTES)
        if header.startswith(ZSTANDARD):
            # Blender ships this module.
            return bytes(importlib.import_module("zstandard").open(file).read(HEADER_BYTES))
    return header
