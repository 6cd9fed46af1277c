"""What the command line prints."""

import shutil
from contextlib import suppress
from typing import TextIO

from ...core.level.errors import CheckError
from ...core.tasks import Progress
from ..reports import Record, file_summary, final_summary, printable, wants_colour


class Console:
    """Summaries go to standard output unless a report does. Errors and progress go to standard error."""

    def __init__(self, out: TextIO, err: TextIO) -> None:
        self._out, self._err, self._summaries = out, err, out
        self._status_width = 0

    def reserve_output(self) -> None:
        self._summaries = self._err

    def report(self, text: str) -> None:
        """UTF-8, whatever the console's encoding."""
        try:
            self._out.buffer.write(text.encode("utf-8", "backslashreplace"))
            self._out.buffer.flush()
        except OSError as error:
            raise CheckError(f"standard output cannot be written: {error.strerror}") from None

    def file_done(self, record: Record) -> None:
        stream = self._err if record["error"] else self._summaries
        self._print(file_summary(record, colour=wants_colour(stream)), stream)

    def all_done(self, records: list[Record]) -> None:
        self._print(final_summary(records, colour=wants_colour(self._summaries)), self._summaries)

    def note(self, text: str) -> None:
        self._print(printable(text), self._summaries)

    def error(self, text: str) -> None:
        self._print(f"collision-check: error: {printable(text)}", self._err)

    def log(self, text: str) -> None:
        if text.strip():
            self._print("\n".join(map(printable, text.splitlines())), self._err)

    def files_progress(self, done: int, total: int, name: str) -> None:
        text = f"[{done}/{total}] {printable(name)}"
        if self._err.isatty():
            self._status(text)
        else:
            self._print(text, self._err)

    def check_progress(self, progress: Progress) -> None:
        if self._err.isatty():
            self._status(f"{progress.stage} {progress.fraction:.0%}")

    def clear_progress(self) -> None:
        if self._status_width:
            self._status("")

    def _status(self, text: str) -> None:
        """A line that the next output replaces."""
        text = text[: shutil.get_terminal_size().columns - 1]
        with suppress(OSError):
            self._err.write(f"\r{text:{self._status_width}}\r")
        self._status_width = len(text)

    def _print(self, text: str, stream: TextIO) -> None:
        self.clear_progress()
        with suppress(OSError):  # A reader such as `head` may have left, and the reports are still wanted.
            print(text.rstrip("\n"), file=stream, flush=True)
