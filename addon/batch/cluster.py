"""The same jobs on a Dask cluster, whose workers must see the files under the same paths."""

import importlib
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

from ...core.level.errors import CheckError
from .jobs import Job, Outcome, failure
from .pool import run_in_workers

CONNECT_SECONDS = 15.0
POLL_SECONDS = 0.05
# A cluster may take a while to start or replace its workers, but one that has none must not hold a build for ever.
NO_WORKER_SECONDS = 120.0
HEADCOUNT_SECONDS = 2.0


def run_on_cluster(jobs: Sequence[Job], address: str) -> Generator[tuple[int, Outcome], None, None]:
    """Each job's place and outcome, as they finish. Dask gives the job of a lost worker to another."""
    with _connect(address) as client:
        pending = {number: client.submit(run_in_subprocess, job, pure=False) for number, job in enumerate(jobs)}
        counted = staffed = time.monotonic()
        while pending and counted - staffed < NO_WORKER_SECONDS:
            time.sleep(POLL_SECONDS)
            for number in [
                number for number, future in pending.items() if future.status in ("finished", "error", "cancelled")
            ]:
                yield number, _outcome(pending.pop(number), jobs[number])
            if time.monotonic() - counted > HEADCOUNT_SECONDS:
                counted = time.monotonic()
                staffed = counted if _has_workers(client) else staffed
        for number in pending:
            yield number, failure(jobs[number], f"the cluster had no workers for {NO_WORKER_SECONDS:g} s")


def run_in_subprocess(job: Job) -> Outcome:
    """Runs on a Dask worker. Blender gets a process of its own, since it cannot share one with other tasks."""
    with closing(run_in_workers([job], 1)) as outcomes:
        return next(outcomes)[1]


def _connect(address: str) -> Any:
    try:
        distributed = importlib.import_module("distributed")
    except ImportError:
        raise CheckError('--scheduler needs Dask. In the checkout, run: pip install ".[dask]"') from None
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CheckError(f"cannot reach the Dask scheduler at {address}: {error}") from None


def _has_workers(client: Any) -> bool:
    try:
        return client.status == "running" and bool(client.nthreads())
    except OSError:  # The scheduler is gone.
        return False


def _outcome(future: Any, job: Job) -> Outcome:
    try:
        outcome: Outcome = future.result(timeout=NO_WORKER_SECONDS)
    except Exception as error:
        return failure(job, f"the cluster could not check it: {type(error).__name__}: {error}")
    return outcome
