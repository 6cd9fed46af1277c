"""Reading text as people's editors save it, and writing it so that no reader sees half a file."""

import contextlib
import json
import os
import shutil
import uuid
from pathlib import Path
from typing import TypeAlias

from ..level.errors import CheckError

FilePath: TypeAlias = str | os.PathLike[str]


def read_text(path: FilePath) -> str:
    """UTF-8, UTF-16 or UTF-32, with any line ends. Older encodings cannot be told apart, and are refused."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise CheckError(f"{path}: cannot be read: {error.strerror}") from None
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CheckError(f"{path}: line {line} is not {error.encoding.upper()} text; save the file as UTF-8") from None
    text = text.lstrip("\N{BYTE ORDER MARK}").rstrip("\x1a")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def write_text(path: FilePath, text: str) -> None:
    """Replace a file in one step, making its folder if need be. If that fails, the old file is as it was."""
    # A file name that is not valid text reaches Python as lone surrogates.
    data = text.encode("utf-8", "backslashreplace")
    try:
        if Path(path).exists() and not Path(path).is_file():
            Path(path).write_bytes(data)  # A pipe or a device must not be replaced.
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise CheckError(f"{path}: cannot be written: {error.strerror}") from None


def _replace(target: Path, data: bytes) -> None:
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(0, "the file is read-only")
    if not target.parent.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".collision-check-{uuid.uuid4().hex[:8]}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
