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

from .jobs import Job, Outcome, failure
from .process import describe_status, scratch_folder, temporary_variables
from .worker import JOB, LOG, OUTCOME, READY

POLL_SECONDS = 0.005
START_SECONDS = 300.0  # For Blender itself to start, which does not count toward a file's timeout.
LOG_BYTES = 100_000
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

    def assign(self, job: Job) -> None:
        self._job, self._sent = job, False
        self._fresh = self._process is None
        if self._fresh:
            self._start()

    def poll(self) -> Outcome | None:
        """The job's outcome, once there is one."""
        assert self._process
        status = self._process.poll()
        if (self._folder / OUTCOME).exists():
            return self._collect()
        if status is not None:
            return self._after_crash(status)
        if not self._sent and (self._folder / READY).exists():
            self._send(self._process)
        limit = self._job.timeout if self._sent else START_SECONDS
        if limit and time.monotonic() - self._since > limit:
            return self._fail(f"timed out after {limit:g} s" if self._sent else "Blender did not start")
        return None

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            with suppress(OSError):
                self._process.communicate()
            self._process = None

    def _start(self) -> None:
        self._folder = Path(tempfile.mkdtemp(dir=self._scratch))
        self._since, self._log_read = time.monotonic(), 0
        environment = os.environ | temporary_variables(self._folder)
        with (self._folder / LOG).open("ab") as log:
            self._process = subprocess.Popen(
                _command(self._folder), stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment, bufsize=0
            )

    def _send(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin
        (self._folder / JOB).write_bytes(pickle.dumps(self._job))
        with suppress(OSError):  # If the worker is gone, the next poll finds that.
            process.stdin.write(b"\n")
        self._sent, self._since = True, time.monotonic()

    def _collect(self) -> Outcome:
        outcome: Outcome = pickle.loads((self._folder / OUTCOME).read_bytes())
        (self._folder / OUTCOME).unlink()
        if outcome.ran_scripts:
            self.stop()  # What one file's scripts did must not reach the next.
        return replace(outcome, log=self._new_log())

    def _after_crash(self, status: int) -> Outcome | None:
        if not self._fresh:
            # An earlier file may have done the harm. The report must not depend on which files shared a worker.
            self.stop()
            self.assign(self._job)
            return None
        if self._sent:
            return self._fail(f"Blender crashed on it ({describe_status(status)})")
        last_line = (self._folder / LOG).read_text("utf-8", "replace").strip().rpartition("\n")[2]
        return self._fail(f"Blender did not start ({describe_status(status)}): {last_line}")

    def _fail(self, cause: str) -> Outcome:
        self.stop()
        return replace(failure(self._job, cause), log=self._new_log())

    def _new_log(self) -> str:
        with (self._folder / LOG).open("rb") as log:
            end = log.seek(0, os.SEEK_END)
            log.seek(max(self._log_read, end - LOG_BYTES))
            self._log_read = end
            return log.read().decode("utf-8", "replace")


def _command(folder: Path) -> list[str]:
    script = str(Path(__file__).with_name("bootstrap.py"))
    words = [__name__.removesuffix(".addon.batch.pool"), str(folder)]
    blender = sys.modules["bpy"].app.binary_path if "bpy" in sys.modules else ""
    if blender:
        return [blender, *BLENDER_FLAGS, "--python", script, "--", *words]
    # Without -P, the script's neighbours could hide modules of the same name.
    return [sys.executable, "-P", script, *words]
