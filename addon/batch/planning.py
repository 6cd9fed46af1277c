"""The command line's arguments to jobs."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from ...core.level.errors import CheckError
from ...core.triage.baseline import Baseline
from .arguments import option_changes
from .inputs import find_levels
from .jobs import Job, Source
from .outputs import require_safe_outputs


def plan_jobs(arguments: argparse.Namespace) -> list[Job]:
    """Wrong usage, a bad config or baseline, or an unsafe output raises `CheckError`."""
    common = Job(
        name="demo",
        source=Source.DEMO,
        changes=option_changes(arguments),
        scene=arguments.scene,
        view_layer=arguments.view_layer,
        accept_all=bool(arguments.write_baseline),
        figures=bool(arguments.html),
        run_scripts=arguments.run_scripts,
        timeout=arguments.timeout,
    )
    levels = find_levels(arguments.paths)
    jobs = [replace(common, name=str(path), source=path.absolute()) for path in levels]
    if arguments.demo:
        jobs.insert(0, replace(common, changes={"sweep": True} | common.changes))
    if not jobs:
        levels = [_open_file()]
        reopen = arguments.jobs or arguments.timeout or arguments.scheduler or arguments.run_scripts
        jobs = [replace(common, name=str(levels[0]), source=levels[0] if reopen else Source.OPEN_FILE)]
    require_safe_outputs(arguments, levels)
    if arguments.write_baseline:
        Baseline.to_update(arguments.write_baseline)  # Another kind of file is refused now, not after a long run.
    if arguments.baseline:
        accepted = Baseline.read(arguments.baseline).for_levels([job.name for job in jobs])
        jobs = [replace(job, accepted=tuple(own)) for job, own in zip(jobs, accepted, strict=True)]
    return jobs


def _open_file() -> Path:
    if "bpy" in sys.modules:
        if path := sys.modules["bpy"].data.filepath:
            return Path(path)
        # Blender carries on with its startup scene when the file on its own command line does not open.
        own_words = sys.argv[1 : sys.argv.index("--")] if "--" in sys.argv else sys.argv[1:]
        if unopened := [word for word in own_words if word.lower().endswith(".blend")]:
            raise CheckError(f"{unopened[0]}: Blender could not open it")
    raise CheckError("name a level to check, or try --demo (see --help)")
