"""A worker process: checks one file for each line on its input, and passes the outcome back through a folder.

Files need no thread or `select` to wait on, and so work alike on every system. None is renamed or written twice,
since Windows refuses that while a virus scanner has it open.
"""

import faulthandler
import pickle
import sys
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from .jobs import Job
from .process import leave

READY, LOG = "ready", "log.txt"
JOB, OUTCOME, DONE = "job-{}.pickle", "outcome-{}.pickle", "done-{}"  # With the number that is on the line.
# Past a file's timeout, a worker waits this long for its parent to stop it, and then stops itself.
ORPHAN_SECONDS = 10.0
LONGEST_WATCH = 1e6  # Seconds; the watchdog's timer overflows on some systems.


def serve(folder: Path) -> NoReturn:
    from ..importing.loading import has_startup_scripts
    from .checking import run_job  # These load Blender, which the parent process need not.

    (folder / READY).touch()
    while number := sys.stdin.readline().strip():
        job: Job = pickle.loads((folder / JOB.format(number)).read_bytes())
        if job.timeout:
            faulthandler.dump_traceback_later(min(job.timeout + ORPHAN_SECONDS, LONGEST_WATCH), exit=True)
        outcome = replace(run_job(job), ran_scripts=job.run_scripts and has_startup_scripts())
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.flush()
        (folder / OUTCOME.format(number)).write_bytes(pickle.dumps(outcome, pickle.HIGHEST_PROTOCOL))
        (folder / DONE.format(number)).touch()
    leave(0)
