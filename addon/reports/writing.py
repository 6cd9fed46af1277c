"""Records to files. Each is replaced in one step, and a failure raises a `CheckError` that names it."""

from collections.abc import Callable, Sequence

from ...core.level.findings import Result
from ...core.triage.acceptance import Acceptance
from ...core.triage.baseline import Baseline
from ...core.triage.files import FilePath, write_text
from .csv_report import format_csv
from .html_report import format_html
from .json_report import format_json
from .junit_report import format_junit
from .record import Record, file_record

FORMATS: dict[str, Callable[[Sequence[Record]], str]] = {
    "json": format_json,
    "html": format_html,
    "junit": format_junit,
    "csv": format_csv,
}


def format_report(form: str, records: Sequence[Record]) -> str:
    return FORMATS[form](records)


def write_report(form: str, path: FilePath, records: Sequence[Record]) -> None:
    write_text(path, format_report(form, records))


def export_report(form: str, path: FilePath, result: Result, name: str) -> None:
    """The report of one result, for the level called `name`."""
    write_report(form, path, [file_record(name, result, figures=form == "html", hidden=form == "html")])


def write_baseline(path: FilePath, records: Sequence[Record]) -> None:
    """Accept every fault in records made with `baseline=True`.

    An earlier baseline at `path` keeps its other levels, those that failed this time, and its notes.
    """
    baseline = Baseline.to_update(path)
    for record in records:
        if not record["error"]:
            baseline.update(record["path"], [Acceptance.from_data(data) for data in record["acceptances"]])
    baseline.write()
