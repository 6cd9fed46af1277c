"""Tooltips, translations, icons and colours."""

import ast
import itertools
import pickle
import re

import bpy
import numpy as np
import pytest

from collision_check.addon.ui import keymap, registration
from collision_check.addon.ui.preferences import DEFAULT_COLORS, color_of
from collision_check.addon.ui.text import wording
from collision_check.addon.ui.text.translations import languages
from collision_check.addon.ui.text.wording import tr
from collision_check.core.base.messages import Message
from collision_check.core.level.findings import Kind
from support.interface_strings import PRODUCT, SOURCE, calls_in, described_things, interface_strings

# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
SIGHT = {
    "usual": np.eye(3),
    "protanopia": [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
    "deuteranopia": [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.01182, 0.04294, 0.968881]],
    "tritanopia": [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.3039]],
}
RGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def test_everything_has_a_tooltip(addon):
    things = described_things()
    assert len(things) > 150
    assert [thing.name for thing in things if len(thing.description) < 10 or "undocumented" in thing.description] == []


def test_every_string_is_in_chinese_and_no_other(addon):
    assert set(languages()["zh_HANS"]) == interface_strings()


def test_translations_keep_their_blanks():
    for english, text in languages()["zh_HANS"].items():
        assert set(re.findall(r"\{.*?\}", text)) == set(re.findall(r"\{.*?\}", english)), english


def test_a_message_is_english_text_that_the_interface_translates_around_its_names(addon, monkeypatch):
    reason = Message("its library {file} is missing", file="{0} {name}.blend")
    message = pickle.loads(pickle.dumps(Message("{reason} (in {source})", reason=reason, source="Report")))
    assert {message} == {"its library {0} {name}.blend is missing (in Report)"} == {tr(message)}
    monkeypatch.setattr(wording, "_translation", languages()["zh_HANS"].get)  # Blender's module has only English.
    assert tr("Report") == "报告"
    assert tr(message) == "缺少它的库 {0} {name}.blend（位于 Report 中）"  # noqa: RUF001


def test_no_reason_or_warning_escapes_translation():
    calls = calls_in(PRODUCT / "core", PRODUCT / "addon" / "scene")
    texts = [call.args[1] for call in calls if getattr(call.func, "id", "") == "Unchecked"]
    texts += [call.args[0] for call in calls if re.search(r"warnings\.(append|add)$", ast.unparse(call.func))]
    assert len(texts) > 15
    assert [ast.unparse(text) for text in texts if isinstance(text, ast.Constant | ast.JoinedStr)] == []


def test_no_layout_text_escapes_translation():
    texts = [word.value for call in calls_in(SOURCE) for word in call.keywords if word.arg in ("text", "heading")]
    assert texts
    assert [text.value for text in texts if isinstance(text, ast.Constant) and text.value] == []


def test_every_icon_exists_in_this_blender():
    arguments = [word.value for call in calls_in(SOURCE) for word in call.keywords if word.arg == "icon"]
    arguments += [call.args[2] for call in calls_in(SOURCE) if getattr(call.func, "id", "") == "say" and call.args[2:]]
    icons = {node.value for argument in arguments for node in ast.walk(argument) if isinstance(node, ast.Constant)}
    known = bpy.types.UILayout.bl_rna.functions["label"].parameters["icon"].enum_items.keys()
    assert len(icons) > 15
    assert icons <= set(known) | {"COLLECTION"}


def test_a_disabled_button_says_why(scene):
    operators = [cls for cls in registration.CLASSES if issubclass(cls, bpy.types.Operator)]
    disabled = {cls: cls.poll_reason(bpy.context) for cls in operators if cls.poll_reason(bpy.context)}
    assert len(disabled) > 10
    for cls, reason in disabled.items():
        with pytest.raises(RuntimeError, match=reason):
            getattr(bpy.ops.collision_check, cls.bl_idname.split(".")[1])()


def test_the_shortcuts_are_free_in_blenders_keymap():
    preset = bpy.utils.execfile(f"{bpy.utils.preset_paths('keyconfig')[0]}/keymap_data/blender_default.py")
    around = "Window", "Screen", "Frames", "3D View", "3D View Generic", "Object Mode", "Mesh", "User Interface"
    keys = [key for name, _, body in preset.generate_keymaps() if name in around for _, key, _ in body["items"]]
    arrows = [key for key in keys if key["type"] in keymap.SHORTCUTS.values()]
    assert arrows
    assert not any(key.get("any") or (key.get("alt") and key.get("shift") and not key.get("ctrl")) for key in arrows)


def test_colours_fall_back_where_there_are_no_preferences(addon):
    assert color_of(Kind.DUPLICATE) == DEFAULT_COLORS["duplicate"]


@pytest.mark.parametrize("sight", SIGHT)
def test_the_colours_stay_apart(sight):
    def lab(kind):
        shade = np.array(DEFAULT_COLORS[kind])
        linear = np.where(shade < 0.04045, shade / 12.92, ((shade + 0.055) / 1.055) ** 2.4)
        x, y, z = np.cbrt(RGB_TO_XYZ @ np.clip(SIGHT[sight] @ linear, 0, 1) / RGB_TO_XYZ.sum(axis=1))
        return np.array([116 * y, 500 * (x - y), 200 * (y - z)])

    assert min(np.linalg.norm(lab(one) - lab(other)) for one, other in itertools.combinations(Kind, 2)) > 15
