"""A worker process: checks one file for each line on its input, and passes the outcome back through a folder.

Files need no thread or `select` to wait on, and so work alike on every system.
"""

import faulthandler
import pickle
import sys
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from .jobs import Job
from .process import leave

READY, JOB, OUTCOME, LOG = "ready", "job.pickle", "outcome.pickle", "log.txt"
# Past a file's timeout, a worker waits this long for its parent to stop it, and then stops itself.
ORPHAN_SECONDS = 10.0
LONGEST_WATCH = 1e6  # Seconds; the watchdog's timer overflows on some systems.


def serve(folder: Path) -> NoReturn:
    from ..importing.loading import has_startup_scripts
    from .checking import run_job  # These load Blender, which the parent process need not.

    (folder / READY).touch()
    while sys.stdin.readline():
        job: Job = pickle.loads((folder / JOB).read_bytes())
        if job.timeout:
            faulthandler.dump_traceback_later(min(job.timeout + ORPHAN_SECONDS, LONGEST_WATCH), exit=True)
        outcome = replace(run_job(job), ran_scripts=job.run_scripts and has_startup_scripts())
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.flush()
        draft = folder / f"{OUTCOME}.part"
        draft.write_bytes(pickle.dumps(outcome, pickle.HIGHEST_PROTOCOL))
        draft.replace(folder / OUTCOME)
    leave(0)
