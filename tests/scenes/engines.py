"""What a game engine collides: named colliders and rigid-body shapes."""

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
    placed,
    rigid,
    scattered,
)

collided = case("--geometry", "colliders")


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
