"""Results as JSON, HTML, JUnit XML, CSV and text. Nothing here needs Blender."""

from .phrases import printable
from .record import Record, error_record, exit_status, file_record
from .terminal import file_summary, final_summary, wants_colour
from .writing import FORMATS, export_report, format_report, write_baseline, write_report

__all__ = [
    "FORMATS",
    "Record",
    "error_record",
    "exit_status",
    "export_report",
    "file_record",
    "file_summary",
    "final_summary",
    "format_report",
    "printable",
    "wants_colour",
    "write_baseline",
    "write_report",
]
