"""What is sent to whichever process checks a file, and what comes back."""

from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any

from ...core.triage.acceptance import Acceptance
from ..reports import Record, error_record


class Source(Enum):
    DEMO = auto()
    OPEN_FILE = auto()  # Whatever Blender has open already.


@dataclass(frozen=True, kw_only=True)
class Job:
    name: str  # For reports: the path as the user gave it.
    source: Path | Source
    changes: dict[str, Any] = field(default_factory=dict)  # Fields of `Options` that override the scene's.
    scene: str | None = None
    view_layer: str | None = None
    accepted: tuple[Acceptance, ...] = ()
    accept_all: bool = False
    figures: bool = False
    list_hidden: bool = False
    run_scripts: bool = False
    timeout: float | None = None


@dataclass(frozen=True)
class Outcome:
    record: Record
    log: str = ""  # Blender's own messages, from a worker.
    ran_scripts: bool = False


def failure(job: Job, cause: str) -> Outcome:
    return Outcome(error_record(job.name, " ".join(cause.split())))
