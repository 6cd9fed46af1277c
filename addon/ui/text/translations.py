"""The interface in other languages. Each is a JSON file beside this one, named for Blender's locale."""

import json
from pathlib import Path

from .wording import CONTEXT

# Blender looks tooltips up in its default context, whichever context their names are in.
CONTEXTS = CONTEXT, "*"


def languages() -> dict[str, dict[str, str]]:
    return {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in Path(__file__).parent.glob("*.json")}


def catalogue() -> dict[str, dict[tuple[str, str], str]]:
    return {
        locale: {(context, english): text for english, text in texts.items() for context in CONTEXTS}
        for locale, texts in languages().items()
    }
