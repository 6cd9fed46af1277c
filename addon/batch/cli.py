"""The command line, in all its forms."""

import argparse
import importlib.util
import sys
import traceback
from collections.abc import Generator, Sequence
from contextlib import closing, redirect_stdout
from typing import NoReturn

from ...core.level.errors import CheckError
from ..importing.formats import FRAGILE
from ..reports import Record, exit_status, format_report, write_baseline, write_report
from ..reports.record import ERROR
from .arguments import parse_arguments
from .console import Console
from .forking import can_fork, run_forked
from .jobs import Job, Outcome
from .outputs import STANDARD_OUTPUT, report_paths
from .planning import plan_jobs
from .pool import run_in_workers
from .process import divert_blender, interrupt_on_signals, leave, take_streams

INTERRUPTED = 130  # As shells report Ctrl-C.
NO_BLENDER = (
    'this needs Blender. On Python 3.11 or 3.13, run this in the checkout: pip install ".[bpy]". '
    "Or install the extension in Blender, and run: blender --command collision_check PATH"
)
NO_CLUSTER = (
    "the extension never uses the network, so --scheduler needs the Python package. "
    'In the checkout, run: pip install ".[dask]"'
)


def console() -> NoReturn:
    run_and_exit(sys.argv[1:], "collision-check")


def run_and_exit(words: Sequence[str], program: str) -> NoReturn:
    """Run the command, taking over the process: its streams, its signals and its exit status."""
    interrupt_on_signals()
    out, err = take_streams()
    terminal = Console(out, err)
    status = ERROR
    try:
        with redirect_stdout(out):
            arguments = parse_arguments(words, program)
        status = _run(arguments, terminal)
    except SystemExit as done:  # After --help or --version.
        status = ERROR if done.code else 0
    except CheckError as error:
        terminal.error(str(error))
    except KeyboardInterrupt:
        status = INTERRUPTED
        terminal.error("interrupted")
    except Exception:
        terminal.log(traceback.format_exc())
        terminal.error("internal error")
    finally:
        leave(status)


def _run(arguments: argparse.Namespace, terminal: Console) -> int:
    jobs = plan_jobs(arguments)
    if STANDARD_OUTPUT in report_paths(arguments).values():
        terminal.reserve_output()
    if not arguments.verbose:
        divert_blender()
    records: list[Record] = []
    finished: dict[int, Outcome] = {}
    with closing(_outcomes(jobs, arguments, terminal)) as outcomes:
        for count, (number, outcome) in enumerate(outcomes, 1):
            finished[number] = outcome
            # Summaries come in the order of the files, however the workers finish.
            while ready := finished.pop(len(records), None):
                terminal.log(ready.log if arguments.verbose else "")
                terminal.file_done(ready.record)
                records.append(ready.record)
            if len(jobs) > 1:
                terminal.files_progress(count, len(jobs), jobs[number].name)
    written = _write_outputs(arguments, records, terminal)
    if len(jobs) > 1:
        terminal.all_done(records)
    return exit_status(records) if written else ERROR


def _outcomes(
    jobs: list[Job], arguments: argparse.Namespace, terminal: Console
) -> Generator[tuple[int, Outcome], None, None]:
    if arguments.scheduler:
        if not importlib.util.find_spec(".cluster", __package__):
            raise CheckError(NO_CLUSTER)
        from .cluster import run_on_cluster

        yield from run_on_cluster(jobs, arguments.scheduler)
    elif not _has_blender():
        raise CheckError(NO_BLENDER)
    elif len(jobs) > 1 or arguments.jobs or arguments.timeout:
        yield from run_in_workers(jobs, arguments.jobs or 1)
    elif can_fork():
        yield 0, run_forked(jobs[0], terminal)
    elif "bpy" not in sys.modules or jobs[0].name.lower().endswith(FRAGILE):
        yield from run_in_workers(jobs, 1)
    else:  # A worker would have to start Blender a second time.
        from .checking import run_job  # This loads Blender, which a process that only directs workers can spare.

        yield 0, run_job(jobs[0], terminal.check_progress)


def _has_blender() -> bool:
    if "bpy" in sys.modules:
        return True
    spec = importlib.util.find_spec("bpy")
    return spec is not None and spec.origin is not None  # Type stubs alone look like a package without an origin.


def _write_outputs(arguments: argparse.Namespace, records: list[Record], terminal: Console) -> bool:
    """Write the reports and the baseline. One that fails does not keep the others from being written."""
    outputs = report_paths(arguments) | ({"baseline": arguments.write_baseline} if arguments.write_baseline else {})
    written = True
    for form, path in outputs.items():
        try:
            if form == "baseline":
                write_baseline(path, records)
                terminal.note(f"Wrote the baseline {path}")
            elif path == STANDARD_OUTPUT:
                terminal.report(format_report(form, records))
            else:
                write_report(form, path, records)
        except CheckError as error:
            terminal.error(str(error))
            written = False
    return written
