"""Worker processes, so that a file that crashes or hangs Blender is one error."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from .crashes import describe_crash, describe_failed_start, log_tail
from .jobs import Job, Outcome, failure
from .process import scratch_folder, temporary_variables
from .worker import DONE, JOB, LOG, OUTCOME, READY

POLL_SECONDS = 0.005
START_SECONDS = 300.0  # For Blender itself to start, which does not count toward a file's timeout.
STOP_SECONDS = 10.0
LOCKED_SECONDS = 10.0  # How long another program, such as a virus scanner, may keep us from a worker's file.
BLENDER_FLAGS = "--background", "--factory-startup", "--python-exit-code", "2"


def run_in_workers(jobs: Sequence[Job], count: int) -> Generator[tuple[int, Outcome], None, None]:
    """Each job's place and outcome, as they finish. Closing the generator stops every worker."""
    waiting = deque(enumerate(jobs))
    with ExitStack() as stack:
        scratch = stack.enter_context(scratch_folder())
        workers = [Worker(Path(scratch)) for _ in range(min(count, len(jobs)))]
        for worker in workers:
            stack.callback(worker.stop)
        busy: dict[Worker, int] = {}
        while waiting or busy:
            for worker in workers:
                if waiting and worker not in busy:
                    busy[worker], job = waiting.popleft()
                    worker.assign(job)
            time.sleep(POLL_SECONDS)
            for worker in list(busy):
                if outcome := worker.poll():
                    yield busy.pop(worker), outcome


class Worker:
    """Runs one job at a time, in a process that is started again whenever it is lost."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._process: subprocess.Popen[bytes] | None = None
        self._number = 0

    def assign(self, job: Job) -> None:
        self._job, self._sent, self._fresh = job, False, self._process is None
        self._number += 1
        self._locked_since: float | None = None

    def poll(self) -> Outcome | None:
        """The job's outcome, once there is one. Trouble with the worker's own files fails this job at worst."""
        try:
            outcome = self._advance()
        except OSError as error:
            self._locked_since = self._locked_since or time.monotonic()
            if isinstance(error, PermissionError) and time.monotonic() - self._locked_since < LOCKED_SECONDS:
                return None
            self.stop()
            return failure(self._job, f"its worker could not be run: {error}")
        self._locked_since = None
        return outcome

    def _advance(self) -> Outcome | None:
        process = self._process or self._start()
        status = process.poll()
        if (self._folder / DONE.format(self._number)).exists():
            return self._collect()
        if status is not None:
            return self._after_crash(status)
        if not self._sent and (self._folder / READY).exists():
            self._send(process)
        limit = self._job.timeout if self._sent else START_SECONDS
        if limit and time.monotonic() - self._since > limit:
            self.stop()
            cause = f"timed out after {limit:g} s" if self._sent else "Blender did not start"
            return replace(failure(self._job, cause), log=self._new_log())
        return None

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            # An interrupt that lands within `poll` can leave Popen's lock held, and then a plain wait never ends.
            with suppress(OSError, subprocess.TimeoutExpired):
                self._process.communicate(timeout=STOP_SECONDS)
            self._process = None

    def _start(self) -> "subprocess.Popen[bytes]":
        self._folder = Path(tempfile.mkdtemp(dir=self._scratch))
        self._since, self._log_read = time.monotonic(), 0
        environment = os.environ | temporary_variables(self._folder)
        with (self._folder / LOG).open("ab") as log:
            self._process = subprocess.Popen(
                _command(self._folder), stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment, bufsize=0
            )
        return self._process

    def _send(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin
        (self._folder / JOB.format(self._number)).write_bytes(pickle.dumps(self._job))
        with suppress(OSError):  # If the worker is gone, the next poll finds that.
            process.stdin.write(b"%d\n" % self._number)
        self._sent, self._since = True, time.monotonic()

    def _collect(self) -> Outcome:
        answer = self._folder / OUTCOME.format(self._number)
        outcome: Outcome = pickle.loads(answer.read_bytes())
        with suppress(OSError):  # It only saves room: the whole folder goes in the end.
            answer.unlink()
        if outcome.ran_scripts:
            self.stop()  # What one file's scripts did must not reach the next.
        return replace(outcome, log=self._new_log())

    def _after_crash(self, status: int) -> Outcome | None:
        self.stop()
        if not self._fresh:
            # An earlier file may have done the harm. The report must not depend on which files shared a worker.
            self.assign(self._job)
            return None
        log = self._new_log()
        describe = describe_crash if self._sent else describe_failed_start
        return replace(failure(self._job, describe(status, log)), log=log)

    def _new_log(self) -> str:
        text, self._log_read = log_tail(self._folder / LOG, self._log_read)
        return text


def _command(folder: Path) -> list[str]:
    script = str(Path(__file__).with_name("bootstrap.py"))
    words = [__name__.removesuffix(".addon.batch.pool"), str(folder)]
    blender = sys.modules["bpy"].app.binary_path if "bpy" in sys.modules else ""
    if blender:
        return [blender, *BLENDER_FLAGS, "--python", script, "--", *words]
    # Without -P, the script's neighbours could hide modules of the same name.
    return [sys.executable, "-P", script, *words]
