"""Objects that only serve to cut others, and are no part of the level."""

from collections.abc import Iterable, Iterator
from typing import Any

import bpy


def cutters_among(objects: Iterable[bpy.types.Object]) -> set[bpy.types.Object]:
    """What these objects' Booleans cut with, unless it is drawn like any other object: a post may cut its own hole."""
    operands: set[bpy.types.Object] = set()
    trees: dict[bpy.types.NodeTree, list[Any]] = {}
    for modifier in (modifier for obj in objects for modifier in obj.modifiers):
        for operand in _operands(modifier, trees):
            if isinstance(operand, bpy.types.Collection):
                operands.update(operand.all_objects)
            elif isinstance(operand, bpy.types.Object):
                operands.add(operand)
    if not operands:
        return operands
    unrendered = {obj for group in bpy.data.collections if group.hide_render for obj in group.all_objects}
    return {
        obj
        for obj in operands
        if obj.hide_render or obj in unrendered or not obj.visible_camera or obj.display_type in ("WIRE", "BOUNDS")
    }


def _operands(modifier: Any, trees: dict[bpy.types.NodeTree, list[Any]]) -> Iterator[object]:
    if modifier.type == "BOOLEAN":
        yield modifier.collection if modifier.operand_type == "COLLECTION" else modifier.object
    elif modifier.type == "NODES" and (tree := modifier.node_group):
        if tree not in trees:
            trees[tree] = _boolean_sources(tree)
        for source in trees[tree]:
            yield _given(modifier, source) if isinstance(source, str) else source


def _boolean_sources(tree: Any) -> list[Any]:
    """What feeds the tree's Mesh Boolean nodes: objects, collections, and the identifiers of the tree's own inputs."""
    feeds = {link.to_socket: [] for link in tree.links}  # type: ignore[var-annotated]
    for link in tree.links:
        feeds[link.to_socket].append(link.from_socket)
    nodes = [node for node in tree.nodes if _cuts(node)]
    sources = []
    for node in nodes:
        for socket in node.inputs:
            if socket not in feeds and socket.type in ("OBJECT", "COLLECTION"):
                sources.append(socket.default_value)
            for origin in feeds.get(socket, ()):
                if origin.node.type == "GROUP_INPUT":
                    sources += [origin.identifier] * (origin.type in ("OBJECT", "COLLECTION"))
                elif origin.node not in nodes:
                    nodes.append(origin.node)
    return sources


def _cuts(node: Any) -> bool:
    inner = getattr(node, "node_tree", None)
    return node.bl_idname == "GeometryNodeMeshBoolean" or (inner is not None and any(map(_cuts, inner.nodes)))


def _given(modifier: Any, identifier: str) -> object:
    """The value of a modifier's input. It is a custom property until Blender 5.2."""
    if hasattr(modifier, "properties"):
        return getattr(getattr(modifier.properties.inputs, identifier, None), "value", None)
    return modifier.get(identifier)
