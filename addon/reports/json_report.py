"""The JSON report, which report.schema.json describes."""

import json
from collections.abc import Sequence

from .record import EXTRAS, Record

REPORT_VERSION = 1


def format_json(records: Sequence[Record]) -> str:
    """ASCII, so that it survives any console's encoding, with a line for each finding."""
    files = ",".join(f"\n  {_file(record)}" for record in records)
    return f'{{"version": {REPORT_VERSION}, "files": [{files}\n]}}\n'


def _file(record: Record) -> str:
    encode = json.JSONEncoder(allow_nan=False).encode
    members = []
    for key, value in record.items():
        if key not in EXTRAS:
            rows = ",".join(f"\n      {encode(item)}" for item in value) if isinstance(value, list) else ""
            members.append(f'\n    "{key}": ' + (f"[{rows}\n    ]" if rows else encode(value)))
    return f"{{{','.join(members)}\n  }}"
