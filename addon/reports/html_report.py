"""One HTML page that needs nothing else: its data, pictures, style and script are all inside."""

import base64
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from string import Template

from . import phrases
from .record import Record, status_of

_FOLDER = Path(__file__).parent


def format_html(records: Sequence[Record]) -> str:
    files = [
        {key: value for key, value in record.items() if key != "acceptances"}
        | {
            "status": status_of(record),
            "tally": phrases.tally([record]),
            "coverage": "" if record["error"] else phrases.coverage(record),
            "unchecked": [phrases.describe_unchecked(entry) for entry in record["unchecked"]],
        }
        for record in records
    ]
    data = json.dumps({"tally": phrases.tally(records), "files": files}, allow_nan=False, separators=(",", ":"))
    script = "\n".join(path.read_text("utf-8") for path in sorted(_FOLDER.glob("page_*.js")))
    return Template((_FOLDER / "page.html").read_text("utf-8")).substitute(
        style=(_FOLDER / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=data.replace("<", "\\u003c"),  # No name can then end the element that holds the data.
    )
