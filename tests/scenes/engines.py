"""What a game engine draws and collides: names, rigid-body shapes, cutters and background sets."""

import bpy

from scenes.kit import (
    about,
    add,
    animate,
    ball,
    blocks,
    box,
    case,
    collection,
    doorway,
    finds,
    floor,
    placed,
    rigid,
    scattered,
    unchecked,
)

plain, collided = case(), case("--geometry", "colliders")


@collided
def sibling_colliders_overlap_by_design():
    box("Rock"), box("UCX_Rock_00"), box("UBX_Rock_01", at=(0.5, 0, 0)), box("Rock-colonly", at=(0, 0.5, 0))
    return []


@collided
def colliders_of_two_copies_are_not_siblings():
    box("Rock"), box("UCX_Rock_00", (2, 2, 2))
    box("Rock.001", at=(1.9, 0, 0)), box("UCX_Rock_00.007", (2, 2, 2), (1.9, 0, 0))
    return [finds("intersecting", "UCX_Rock_00", "UCX_Rock_00.007", depth=about(0.1))]


@collided
def hidden_colliders_count():
    names = "Eye", "Monitor", "Excluded", "Folded"
    for x, name in enumerate(names):
        box(name, at=(10 * x, 0, 0)), box(f"UCX_{name}", (2, 2, 2), (10 * x, 0, 0))
        box(f"{name} Crate", at=(10 * x + 1.4, 0, 0))
    objects, root = bpy.data.objects, bpy.context.scene.collection
    objects["UCX_Eye"].hide_set(True)
    objects["UCX_Monitor"].hide_viewport = True
    collection("Excluded", objects["UCX_Excluded"], inside=root)
    bpy.context.view_layer.layer_collection.children["Excluded"].exclude = True
    collection("Folded", objects["UCX_Folded"], inside=root).hide_viewport = True
    return [finds("intersecting", f"UCX_{name}", f"{name} Crate", depth=about(0.1)) for name in names]


@collided
def colliders_of_a_hidden_mesh_do_not():
    box("Old").hide_set(True)
    box("UCX_Old").hide_set(True)
    box("Crate", at=(0.5, 0, 0))
    return []


@collided
def each_placement_of_a_prefab_has_its_colliders():
    hidden = box("UCX_Lamp_01", (2, 2, 2))
    hidden.hide_viewport = True
    prefab = collection("Lamp", box("Lamp"), box("UCX_Lamp_00"), hidden)
    placed("A", prefab, (10, 0, 0)), placed("B", prefab, (11.9, 0, 0))
    return [finds("intersecting", "A", "B", depth=about(0.1))]


@collided
def a_prefab_keeps_its_colliders_in_a_hidden_collection():
    prefab = collection("Lamp", box("Lamp"))
    collection("Physics", box("UCX_Lamp", (2, 2, 2)), box("Guide", (9, 9, 9)), inside=prefab).hide_viewport = True
    placed("A", prefab, (10, 0, 0)), box("Crate", at=(11.4, 0, 0))
    return [finds("intersecting", "A", "Crate", depth=about(0.1))]


@collided
def godot_convex_suffix_fills_the_doorway():
    doorway("Wall_ConvCol.001"), box("Crate", (0.5, 0.5, 0.5), (0, 0.3, 1))
    doorway("Arch-col", (10, 0, 0)), box("Barrel", (0.5, 0.5, 0.5), (10, 0.3, 1))
    return [finds("intersecting", "Crate", "Wall_ConvCol.001", depth=about(0.05))]


@collided
def a_folder_does_not_make_siblings():
    level = add("Level", None)
    for obj in (
        box("A-colonly"),
        box("B-colonly", at=(0.9, 0, 0)),
        box("Tree", at=(9, 0, 0)),
        box("Hut", at=(9.8, 0, 0)),
    ):
        obj.parent = level
    return [finds("intersecting", "A-colonly", "B-colonly"), finds("intersecting", "Hut", "Tree", depth=about(0.2))]


@collided
def colliders_on_a_rig_replace_its_meshes():
    rig = add("Rig", bpy.data.armatures.new("Rig"))
    for obj in box("Door"), box("Handle"), box("upper-colonly"), box("lower-colonly", at=(0, 0, -0.5)):
        obj.parent = rig
    return []


@collided
def rigid_body_box_is_centred_on_the_origin():
    rigid(blocks("Slab", (0, 2), (-1, 1), (-1, 1)), "BOX")
    box("Left", at=(-1.4, 0, 0)), box("Right", at=(1.6, 0, 0))
    return [finds("intersecting", "Left", "Slab", depth=about(0.1))]


@collided
def rigid_body_sphere_takes_the_largest_half_extent():
    rigid(box("Plank", (4, 0.2, 0.2)), "SPHERE"), box("Crate", at=(0, 0, 2.4))
    return [finds("intersecting", "Crate", "Plank", depth=about(0.1, 0.002))]


@collided
def compound_is_made_of_its_children():
    whole = rigid(ball("Cart", 3), "COMPOUND")
    for piece in box("Front"), box("Back", at=(0.5, 0, 0)):
        rigid(piece, "BOX").parent = whole
    box("Post", at=(1.4, 0, 0))
    return [finds("intersecting", "Back", "Post", depth=about(0.1))]


@case("--geometry", "colliders", "--sweep")
def a_hidden_collider_rides_with_its_mesh():
    cart, collider = box("Cart", (0.2, 0.2, 0.2)), box("UCX_Cart")
    collider.parent, collider.hide_viewport = cart, True
    animate(cart, "location", {1: (-2, 0, 0), 11: (2, 0, 0)})
    box("Wall", (0.1, 4, 4))
    return [finds("collision", "UCX_Cart", "Wall", start=about(4.625, 0.01), end=about(7.375, 0.01))]


@case("--frame", "6")
def one_frame_at_rest():
    box("Wall", (0.1, 4, 4))
    animate(box("Crate"), "location", {1: (-2.45, 0, 0), 11: (1.55, 0, 0)})
    return [finds("intersecting", "Crate", "Wall", depth=about(0.1), frame=about(6))]


@collided
def an_instance_without_its_collider_stands_for_itself():
    rock = box("Rock")
    box("UCX_Rock"), scattered("Rocks", [(5, 0, 0)], rock), box("Crate", at=(5.9, 0, 0))
    return [finds("intersecting", "Crate", "Rocks", depth=about(0.1))]


@collided
def a_placement_named_like_its_mesh_is_not_replaced():
    prefab = collection(
        "Lamp", box("Lamp.001", at=(0, 0, 1)), box("UCX_Lamp", (2, 2, 2)), inside=bpy.context.scene.collection
    )
    bpy.context.view_layer.layer_collection.children["Lamp"].exclude = True
    placed("Lamp", prefab), box("Crate", at=(1.4, 0, 0))
    return [finds("intersecting", "Crate", "Lamp", depth=about(0.1))]


@case()
def a_scattered_collider_is_not_scenery():
    collider = box("UCX_Rock")
    collection("Library", collider)
    scattered("Rocks", [(0, 0, 0)], collider), box("Crate", at=(0.5, 0, 0))
    return []


# Godot drops trailing digits, spaces and underscores before it reads a hint, and takes `$hint` anywhere.


@plain
def hints_with_numbers_and_dollars():
    for k, name in enumerate(("Wall0-colonly_001", "Wall1-colonly2", "Wall2$colonly", "Wall3-navmesh1")):
        box(f"Wall{k}", (2, 0.2, 2), (5 * k, 0, 0)), box(name, (2.1, 0.3, 2.1), (5 * k, 0, 0))
    return []


@plain
def children_of_noimp_are_dropped():
    floor()
    box("Ruler", at=(0, 0, 0.2)).parent = add("Guides-noimp", None)
    return []


@collided
def hint_on_the_mesh_data():
    doorway("Door").data.name = "Door-convcol"
    box("Crate", (0.5, 0.5, 0.5), (0, 0, 1))
    return [finds("intersecting", "Door", "Crate")]


@collided
def unreal_pieces_with_letters():
    box("Wall"), box("UCX_Wall_A"), box("UCX_Wall_B", at=(0.3, 0, 0))
    return []


@plain
def lod1_without_a_lod0_is_drawn():
    floor(), box("Rock_LOD1", at=(0, 0, 0.2))
    return [finds("intersecting", "Floor", "Rock_LOD1")]


@collided
def rigid_sphere_stays_round():
    """Bullet takes the radius from the scale along x."""
    rigid(ball("Ball", 1), "SPHERE").scale = 1, 1, 3
    box("Lamp", at=(0, 0, 2))
    return []


@collided
def rigid_body_ignores_an_array_by_default():
    rigid(box("Fence"), "CONVEX_HULL").modifiers.new("Array", "ARRAY").count = 4
    ball("Stone", 0.2, (2.5, 0, 0.5))
    return []


@plain
def boolean_cutter_is_no_scenery():
    cutter = box("Cutter", (1, 2, 2))
    cutter.display_type, cutter.hide_render = "WIRE", True
    box("Wall", (4, 1, 4)).modifiers.new("Boolean", "BOOLEAN").object = cutter
    box("Door", (1, 0.1, 2))
    return []


@plain
def wall_in_the_background_scene():
    wall, backdrop = box("Wall"), bpy.data.scenes.new("Backdrop")
    bpy.context.scene.collection.objects.unlink(wall), backdrop.collection.objects.link(wall)
    bpy.context.scene.background_set = backdrop
    box("Crate", at=(0.5, 0, 0))
    return [finds("intersecting", "Crate", "Wall")]


@plain
def a_post_that_cuts_its_own_hole_is_scenery():
    post = box("Post", (0.2, 0.2, 2))
    box("Deck", (4, 4, 0.1)).modifiers.new("Boolean", "BOOLEAN").object = post
    box("Crate", at=(0.5, 0, 0.8))
    return [finds("intersecting", "Crate", "Post", depth=about(0.1))]


@plain
def a_collection_of_cutters_and_a_cutter_in_nodes():
    cutters = collection("Cutters", box("Hole", (1, 2, 2)), inside=bpy.context.scene.collection)
    cutters.hide_render = True
    boolean = box("Wall", (4, 1, 4)).modifiers.new("Boolean", "BOOLEAN")
    boolean.operand_type, boolean.collection = "COLLECTION", cutters
    box("Door", (1, 0.1, 2))

    tree = bpy.data.node_groups.new("Cut", "GeometryNodeTree")
    for side in "INPUT", "OUTPUT":
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = "NodeGroupInput", "GeometryNodeObjectInfo", "GeometryNodeMeshBoolean", "NodeGroupOutput"
    given, info, cut, output = map(tree.nodes.new, kinds)
    info.inputs["Object"].default_value = cutter = box("Slot", (1, 2, 2), (9, 0, 0))
    info.transform_space, cutter.display_type = "RELATIVE", "WIRE"
    tree.links.new(given.outputs[0], cut.inputs[0]), tree.links.new(info.outputs["Geometry"], cut.inputs[1])
    tree.links.new(cut.outputs[0], output.inputs[0])
    box("Gate", (4, 1, 4), (9, 0, 0)).modifiers.new("Cut", "NODES").node_group = tree
    box("Bars", (1, 0.1, 2), (9, 0, 0))
    return []


def in_background(scene, *objects):
    scene.background_set = backdrop = bpy.data.scenes.new("Backdrop")
    for obj in objects:
        bpy.context.scene.collection.objects.unlink(obj), backdrop.collection.objects.link(obj)
    return backdrop


@case("--sweep")
def a_mover_in_the_set_of_a_set():
    cart, old = box("Cart"), box("Old", (3, 3, 3))
    animate(cart, "location", {1: (-2, 0, 0), 11: (2, 0, 0)})
    near = in_background(bpy.context.scene, box("Wall", (0.1, 4, 4)), old)
    in_background(near, cart)
    near.view_layers[0].update()
    old.hide_set(True, view_layer=near.view_layers[0])
    return [finds("collision", "Cart", "Wall", start=about(4.625, 0.01), end=about(7.375, 0.01))]


@collided
def a_hidden_collider_in_the_background_set():
    collider = box("UCX_Wall", (2, 2, 2))
    layer = in_background(bpy.context.scene, box("Wall"), collider).view_layers[0]
    layer.update()
    collider.hide_set(True, view_layer=layer)
    box("Crate", at=(1.4, 0, 0))
    return [finds("intersecting", "Crate", "UCX_Wall", depth=about(0.1))]


@collided
def an_empty_is_no_collider_for_godot():
    box("Wall"), add("Wall-colonly", None), add("Folder_Collider", None), box("Crate", at=(0.9, 0, 0))
    return [unchecked("Wall-colonly"), finds("intersecting", "Crate", "Wall", depth=about(0.1))]


@collided
def orphans_with_a_common_start_are_not_siblings():
    box("UCX_SM_Arch"), box("UCX_SM_Door", at=(0.9, 0, 0))
    return [finds("intersecting", "UCX_SM_Arch", "UCX_SM_Door", depth=about(0.1))]
