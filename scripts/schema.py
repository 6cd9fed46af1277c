"""Bring the JSON report's schema in line with the table of kinds: python scripts/schema.py"""

import json
from pathlib import Path
from typing import Any

from collision_check.core.level.kinds import MEASURES, Kind

SCHEMA = Path(__file__).parents[1] / "addon" / "reports" / "report.schema.json"
_WIDTH = 120


def updated_schema() -> str:
    """The file's text, with everything about kinds and measures written anew."""
    schema = json.loads(SCHEMA.read_text("utf-8"))
    schema["$defs"]["kind"] = {"enum": list(Kind)}
    finding = schema["$defs"]["finding"]
    for measure in MEASURES:
        description = f"{measure.meaning} ({measure.unit})."
        finding["properties"][measure.key] = {"$ref": "#/$defs/size", "description": description}
    needs = [_when([kind for kind in Kind if kind.traits.swept], {"required": ["start", "end"]})]
    needs += [_when([Kind.INTERSECTING], {"required": ["depth"]}), _when([Kind.NEAR], {"required": ["distance"]})]
    needs += [_when([kind for kind in Kind if not kind.traits.single], {"properties": {"b": {"type": "object"}}})]
    finding["allOf"] = needs + [
        _when([kind], {"properties": {"reason": {"enum": list(kind.traits.reasons)}}})
        for kind in Kind
        if kind.traits.reasons
    ]
    return _format(schema) + "\n"


def _when(kinds: list[Kind], then: dict[str, Any]) -> dict[str, Any]:
    return {"if": {"properties": {"kind": {"enum": kinds}}}, "then": then}


def _format(value: Any, indent: str = "", key: str = "") -> str:
    """On one line where that fits."""
    line = f"{indent}{key}{json.dumps(value)}"
    if len(line) < _WIDTH or not isinstance(value, dict | list):
        return line
    named = isinstance(value, dict)
    items = (
        [(f'"{name}": ', item) for name, item in value.items()]
        if isinstance(value, dict)
        else [("", item) for item in value]
    )
    opening, closing = "{}" if named else "[]"
    lines = ",\n".join(_format(item, indent + "  ", name) for name, item in items)
    return f"{indent}{key}{opening}\n{lines}\n{indent}{closing}"


if __name__ == "__main__":
    SCHEMA.write_text(updated_schema(), "utf-8")
