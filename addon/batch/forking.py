"""One file in a copy of this process: as safe from a crash as in a worker, without starting Python again."""

import os
import pickle
import signal
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from ...core.tasks import Progress
from .console import Console
from .crashes import describe_crash, describe_failed_start, log_tail
from .jobs import Job, Outcome, failure
from .process import divert_blender, leave, scratch_folder, temporary_variables


def can_fork() -> bool:
    """Windows cannot fork, macOS cannot safely, and Blender's threads would not be copied."""
    return sys.platform == "linux" and "bpy" not in sys.modules


def run_forked(job: Job, terminal: Console) -> Outcome:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # Ignoring it is inherited, and would lose the child's status.
    with scratch_folder() as scratch:
        answer, messages = Path(scratch, "outcome.pickle"), Path(scratch, "log.txt")
        parent = os.getpid()
        if not (child := os.fork()):
            _work(job, parent, terminal, answer, messages)
        try:
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        except KeyboardInterrupt:
            with suppress(OSError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
            raise
        log = log_tail(messages)[0]
        crashed = status or not answer.exists()
        outcome: Outcome = failure(job, describe_crash(status, log)) if crashed else pickle.loads(answer.read_bytes())
        return replace(outcome, log=log)


def _work(job: Job, parent: int, terminal: Console, answer: Path, messages: Path) -> NoReturn:
    def watch(progress: Progress) -> None:
        if os.getppid() != parent:  # It was killed, and nobody waits for the answer.
            leave(1)
        terminal.check_progress(progress)

    status = 1
    try:
        divert_blender(messages)
        os.environ.update(temporary_variables(answer.parent))
        try:
            from .checking import run_job
        except (ImportError, MemoryError) as error:
            outcome = failure(job, describe_failed_start(1, f"{type(error).__name__}: {error}"))
        else:
            outcome = run_job(job, watch)
        answer.write_bytes(pickle.dumps(outcome, pickle.HIGHEST_PROTOCOL))
        status = 0
    finally:
        terminal.clear_progress()
        leave(status)
