"""What is saved in the .blend: the scene's settings, rules and acceptances, and each object's stand-in."""

from .acceptances import accept, acceptances_of, clear_acceptances, mark_must_fix, unaccept
from .conversion import add_rule, export_toml, import_toml, options_of, stand_in_of, store_options
from .properties import settings_of
from .registration import register, unregister

__all__ = [
    "accept",
    "acceptances_of",
    "add_rule",
    "clear_acceptances",
    "export_toml",
    "import_toml",
    "mark_must_fix",
    "options_of",
    "register",
    "settings_of",
    "stand_in_of",
    "store_options",
    "unaccept",
    "unregister",
]
