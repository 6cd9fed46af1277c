"""One file in a copy of this process: as safe from a crash as in a worker, without starting Python again."""

import os
import pickle
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from ...core.tasks import Progress
from .console import Console
from .jobs import Job, Outcome, failure
from .process import describe_status, leave, scratch_folder, temporary_variables


def can_fork() -> bool:
    """Windows cannot fork, macOS cannot safely, and Blender's threads would not be copied."""
    return sys.platform == "linux" and "bpy" not in sys.modules


def run_forked(job: Job, terminal: Console) -> Outcome:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # Ignoring it is inherited, and would lose the child's status.
    with scratch_folder() as scratch:
        answer = Path(scratch, "outcome.pickle")
        parent = os.getpid()
        if not (child := os.fork()):
            _work(job, parent, terminal, answer)
        try:
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        except KeyboardInterrupt:
            with suppress(OSError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
            raise
        if status or not answer.exists():
            return failure(job, f"Blender crashed on it ({describe_status(status)})")
        outcome: Outcome = pickle.loads(answer.read_bytes())
        return outcome


def _work(job: Job, parent: int, terminal: Console, answer: Path) -> NoReturn:
    def watch(progress: Progress) -> None:
        if os.getppid() != parent:  # It was killed, and nobody waits for the answer.
            leave(1)
        terminal.check_progress(progress)

    status = 1
    try:
        os.environ.update(temporary_variables(answer.parent))
        try:
            from .checking import run_job
        except ImportError as error:
            outcome = failure(job, f"Blender did not start: {error}")
        else:
            outcome = run_job(job, watch)
        answer.write_bytes(pickle.dumps(outcome, pickle.HIGHEST_PROTOCOL))
        status = 0
    finally:
        terminal.clear_progress()
        leave(status)
