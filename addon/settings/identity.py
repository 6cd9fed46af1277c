"""Telling objects apart across renames, without holding on to them.

A pointer would keep a deleted object alive, so each accepted object carries a tag instead: a random token and the name
that it last had. Duplicating copies the tag. While a file is open, `session_uid` tells the original from its copies;
on saving, the copies lose their tags. Where the add-on was off, the name has to tell.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import bpy

from ...core.level.filters import COPY_SUFFIX
from .properties import settings_of

_BY_NAME = "name:"  # Linked objects can be neither tagged nor renamed.

_originals: dict[str, int] = {}  # The `session_uid` of each token's object, in the open file.


def identify(names: Iterable[str]) -> dict[str, str]:
    """A lasting token for each object name. Objects that need a tag get one."""
    objects: dict[str, Any] = {obj.name: obj for obj in bpy.data.objects if obj.library}
    objects |= {obj.name_full: obj for obj in bpy.data.objects}
    known = {obj.session_uid: token for token, obj in _owners().items()}
    tokens = {}
    for name in names:
        obj = objects.get(name)
        if obj is None or obj.library or obj.override_library:
            tokens[name] = _BY_NAME + name
        else:
            tokens[name] = known.get(obj.session_uid) or uuid.uuid4().hex[:16]
            _originals[tokens[name]] = obj.session_uid
            _tag(obj, f"{tokens[name]} {obj.name}")
    return tokens


def current_names(tokens: Iterable[str]) -> dict[str, str]:
    """What each token's object is called now. Deleted objects are left out."""
    names = {token: token.removeprefix(_BY_NAME) for token in tokens if token.startswith(_BY_NAME)}
    return names | {token: obj.name for token, obj in _owners().items()}


def forget() -> None:
    _originals.clear()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def after_load(*_: object) -> None:
    forget()
    if _in_use():
        _owners()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def before_save(*_: object) -> None:
    if _in_use() or _originals:
        owners = _owners()
        for token, holders in _holders().items():
            for obj in holders:
                _tag(obj, f"{token} {obj.name}" if obj == owners.get(token) else "")


def _in_use() -> bool:
    return any(settings_of(scene).acceptances or settings_of(scene).must_fix for scene in bpy.data.scenes)


def _tag(obj: Any, tag: str) -> None:
    if not tag:
        obj.property_unset("collision_check_id")
    elif obj.collision_check_id != tag:
        obj.collision_check_id = tag


def _holders() -> dict[str, list[Any]]:
    holders = defaultdict(list)
    obj: Any
    for obj in bpy.data.objects:
        if (tag := obj.collision_check_id) and not obj.library and not obj.override_library:
            holders[tag.partition(" ")[0]].append(obj)
    return holders


def _owners() -> dict[str, Any]:
    owners: dict[str, Any] = {}
    for token, holders in _holders().items():
        if token not in _originals and (original := _guess_original(holders)):
            _originals[token] = original.session_uid
        for obj in holders:
            if obj.session_uid == _originals.get(token):
                owners[token] = obj
    return owners


def _guess_original(holders: list[Any]) -> Any:
    """The holder that has the name in the tag, or else the only one whose name does not look like a copy's."""
    name = holders[0].collision_check_id.partition(" ")[2]
    if named := [obj for obj in holders if obj.name == name]:
        return named[0]
    renamed = [obj for obj in holders if COPY_SUFFIX.sub("", obj.name) != COPY_SUFFIX.sub("", name)]
    if len(renamed) > 1:
        renamed = [obj for obj in renamed if not COPY_SUFFIX.search(obj.name)]
    return renamed[0] if len(renamed) == 1 else None
