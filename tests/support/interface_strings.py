"""Every string that the interface shows, gathered from the registered classes and from the source."""

import ast
from functools import cache
from pathlib import Path

import bpy

from collision_check.addon.scene import roles
from collision_check.addon.scene import usage as parts
from collision_check.addon.settings import properties as stored
from collision_check.addon.ui import registration
from collision_check.addon.ui.actions.mending import FIXES
from collision_check.core.level import verdict
from collision_check.core.level.kinds import NAMES, Kind, all_measures
from collision_check.core.level.mending import Refusal
from collision_check.core.level.options import SETTINGS
from collision_check.core.level.walk import GHOST_LABELS

SOURCE = Path(registration.__file__).parent
PRODUCT = SOURCE.parents[1]
BLENDERS_OWN = {"rna_type", "name", "bl_idname", "bl_system_properties_get"}
LEFT_OUT = parts.HIDDEN, parts.NO_FACES, parts.COLLIDER, parts.REPLACED, roles.NEVER_DRAWN, roles.LOWER_LOD
LEFT_OUT += parts.NO_COLLISION, parts.CUTTER


def rna_of(cls):
    if issubclass(cls, bpy.types.Operator):
        return getattr(bpy.ops.collision_check, cls.bl_idname.split(".")[1]).get_rna_type()
    return cls.bl_rna


def described_things():
    """Each operator, property and choice: whatever has a name and a tooltip."""
    found = [bpy.types.Object.bl_rna.properties["collision_check_shape"]]
    for cls in [*registration.CLASSES, *stored.CLASSES]:
        rna = rna_of(cls)
        if issubclass(cls, bpy.types.Operator):
            found.append(rna)
        found += [each for each in rna.properties if each.is_runtime and each.identifier not in BLENDERS_OWN]
    shown = [each for each in found if not getattr(each, "is_hidden", False) or each.type == "ENUM"]
    return shown + [item for each in shown for item in getattr(each, "enum_items", ())]


@cache
def calls_in(*folders):
    trees = (ast.parse(path.read_text(encoding="utf-8")) for folder in folders for path in folder.rglob("*.py"))
    return [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)]


def first_texts(function, *folders):
    calls = (call for call in calls_in(*folders) if getattr(call.func, "id", None) == function and call.args)
    return {call.args[0].value for call in calls if isinstance(call.args[0], ast.Constant)}


def stages():
    """The words on the progress bar: given to `Progress` as they are, or through a constant named for a stage."""
    folders = PRODUCT / "core", PRODUCT / "addon"
    named = {
        node.value.value
        for path in (path for folder in folders for path in folder.rglob("*.py"))
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
        if "STAGE" in ast.unparse(node.targets[0])
    }
    return named | first_texts("Progress", *folders)


def messages():
    """The templates of reasons, warnings and errors, and the words that `require_within` puts into its own."""
    folders = PRODUCT / "core", PRODUCT / "addon"
    limits = (call for call in calls_in(*folders) if getattr(call.func, "id", None) == "require_within")
    words = {word.value for call in limits for word in call.args[2:] if isinstance(word, ast.Constant)}
    return words | first_texts("Message", *folders)


def table_words():
    """The titles of measures, the reasons, and the headings of options; the first heading is not shown."""
    cases = [(kind, reason) for kind in Kind for reason in (None, *kind.traits.reasons)]
    words = {measure.title for case in cases for measure in all_measures(*case).values()}
    words |= {title for title, _ in NAMES.values()}
    words |= {kind.traits.reasons[reason].label for kind, reason in cases if reason}
    near_misses = [all_measures(Kind.BLOCKED, reason) for reason in Kind.BLOCKED.traits.reasons]
    words |= {measures[key].phrase for measures in near_misses for key in ("measured", "needed")}
    return words | {setting.section for setting in SETTINGS.values()} - {SETTINGS["tolerance"].section}


def verdict_words():
    reasons = {text for name, text in vars(verdict).items() if name.isupper() and isinstance(text, str) and " " in text}
    return reasons | {topic.title for topic in verdict.TOPICS}


def interface_strings():
    strings = (
        first_texts("tr", SOURCE)
        | stages()
        | messages()
        | table_words()
        | verdict_words()
        | {*Refusal, *(fix.meaning for fix in FIXES.values())}
        | set(LEFT_OUT)
        | set(GHOST_LABELS.values())
    )
    strings |= {text for each in described_things() for text in (each.name, each.description)}
    for cls in registration.CLASSES:
        if issubclass(cls, (bpy.types.Panel, bpy.types.Menu)):
            strings |= {cls.bl_label, cls.__doc__ or "", getattr(cls, "bl_category", "")}
    return strings - {""}
