"""The same jobs on a Dask cluster, whose workers must see the files under the same paths.

The extension's zip leaves this file out, and so has no code that opens a connection.
"""

import importlib
import pickle
import time
import uuid
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from ...core.level.errors import CheckError
from .jobs import Job, Outcome, failure
from .pool import run_in_workers

CONNECT_SECONDS = 15.0
POLL_SECONDS = 0.05
# A cluster may take a while to start or replace its workers, but one that has none must not hold a build for ever.
NO_WORKER_SECONDS = 120.0
HEADCOUNT_SECONDS = 1.0


def run_on_cluster(jobs: Sequence[Job], address: str) -> Generator[tuple[int, Outcome], None, None]:
    """Each job's place and outcome, as they finish. The job of a lost or paused worker goes to another."""
    with _connect(address) as client:
        batch = _Batch(client, jobs)
        counted = worked = time.monotonic()
        last_stall = None
        while batch.pending:
            time.sleep(POLL_SECONDS)
            yield from batch.finished()
            if time.monotonic() - counted < HEADCOUNT_SECONDS:
                continue
            stall = batch.attend()
            if not stall or stall != last_stall:
                worked = counted
            counted, last_stall = time.monotonic(), stall
            if stall and counted - worked > stall.seconds:
                yield from batch.finished()
                yield from ((number, failure(jobs[number], stall.cause)) for number in batch.pending)
                return


def run_on_worker(job: Job, topic: str, key: str) -> Outcome:
    """Blender gets a process of its own, since it cannot share one with a Dask worker's other tasks."""
    worker = importlib.import_module("distributed").get_worker()
    worker.log_event(topic, (worker.address, key))
    with closing(run_in_workers([job], 1)) as outcomes:
        return next(outcomes)[1]


class _Stall(NamedTuple):
    """Why no file is being checked, and how long that is borne."""

    cause: str
    seconds: float


class _Call:
    """Unpickling it calls `run_on_worker`. Dask sees only bytes, so the scheduler needs none of our code."""

    def __init__(self, *arguments: object) -> None:
        self._arguments = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return run_on_worker, self._arguments


class _Batch:
    """The jobs that the cluster has not finished."""

    def __init__(self, client: Any, jobs: Sequence[Job]) -> None:
        self._client, self._jobs = client, jobs
        self._topic = f"collision-check-{uuid.uuid4().hex}"
        self._begun: set[tuple[str, ...]] = set()  # A worker's address, and a task's key.
        client.subscribe_topic(self._topic, lambda event: self._begun.add(tuple(event[1])))
        self.pending = {number: self._submit(job) for number, job in enumerate(jobs)}

    def finished(self) -> Generator[tuple[int, Outcome], None, None]:
        for number, future in list(self.pending.items()):
            if future.status in ("finished", "error", "cancelled"):
                yield number, _outcome(self.pending.pop(number), self._jobs[number])

    def attend(self) -> _Stall | None:
        """Take back the jobs that wait on paused workers, and say if no worker can go on."""
        statuses, assigned = self._workers()
        numbers = {future.key: number for number, future in self.pending.items()}
        ours = {(worker, key) for worker, keys in assigned.items() for key in keys if key in numbers}
        for worker, key in ours - self._begun:
            if statuses.get(worker) == "paused":
                self.pending[numbers[key]].cancel()
                self.pending[numbers[key]] = self._submit(self._jobs[numbers[key]])
        # A paused worker still finishes what it has begun, under that job's own timeout.
        if "running" in statuses.values() or ours & self._begun:
            return None
        if "paused" not in statuses.values():
            return _Stall(f"the cluster had no workers for {NO_WORKER_SECONDS:g} s", NO_WORKER_SECONDS)
        seconds = min(self._jobs[0].timeout or NO_WORKER_SECONDS, NO_WORKER_SECONDS)
        cause = f"timed out after {seconds:g} s: every Dask worker is paused for lack of memory; see its --memory-limit"
        return _Stall(cause, seconds)

    def _submit(self, job: Job) -> Any:
        key = f"collision-check-{uuid.uuid4().hex}"
        return self._client.submit(pickle.loads, pickle.dumps(_Call(job, self._topic, key)), key=key)

    def _workers(self) -> tuple[dict[str, str], dict[str, list[str]]]:
        """By address: each worker's status, and the keys of the tasks that it was given."""
        if self._client.status != "running":
            return {}, {}
        try:
            workers = self._client.sync(self._client.scheduler.identity)["workers"]  # `scheduler_info` lists only some.
            return {address: worker["status"] for address, worker in workers.items()}, self._client.processing()
        except OSError:  # The scheduler is gone.
            return {}, {}


def _connect(address: str) -> Any:
    try:
        distributed = importlib.import_module("distributed")
    except ImportError:
        raise CheckError('--scheduler needs Dask. In the checkout, run: pip install ".[dask]"') from None
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CheckError(f"cannot reach the Dask scheduler at {address}: {error}") from None


def _outcome(future: Any, job: Job) -> Outcome:
    try:
        outcome: Outcome = future.result(timeout=NO_WORKER_SECONDS)
    except (ImportError, AttributeError) as error:  # What unpickling raises for a name that it cannot find.
        advice = 'On each worker, run this in the checkout: pip install ".[bpy,dask]"'
        return failure(job, f"a Dask worker does not have this release of Collision Check ({error}). {advice}")
    except Exception as error:
        return failure(job, f"the cluster could not check it: {type(error).__name__}: {error}")
    return outcome
