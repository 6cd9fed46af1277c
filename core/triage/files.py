"""Reading text as people's editors save it, and writing it so that no reader sees half a file."""

import codecs
import contextlib
import os
import shutil
import uuid
from pathlib import Path
from typing import TypeAlias

from ..level.errors import CheckError

FilePath: TypeAlias = str | os.PathLike[str]

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: FilePath) -> str:
    """UTF-8, UTF-16 or UTF-32, with any line ends. Older encodings cannot be told apart, and are refused."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise CheckError(f"{path}: cannot be read: {error.strerror}") from None
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if encoding is None:
        # These files start with an ASCII character, whose other byte in UTF-16 is zero.
        encoding = "utf-16-be" if data[:1] == b"\0" else "utf-16-le" if data[1:2] == b"\0" else "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise CheckError(f"{path}: line {line} is not {encoding.upper()} text; save the file as UTF-8") from None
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
