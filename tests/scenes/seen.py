"""Flicker that is in sight, and what hangs in the air. Each scene is also tried turned about the vertical."""

from scenes.kit import CASES, Case, about, animate, box, finds, floor, rigid, sheet, slab, turn_level


def also_turned(*flags):
    def register(build):
        def turned():
            expected = build()
            turn_level(33)
            return expected

        CASES.extend([Case(build.__name__, flags, build), Case(f"{build.__name__}_turned", flags, turned)])

    return register


def wall():
    return slab("Wall", (0, 4), (0, 0.25), (0, 3))


@also_turned()
def flush_tops_are_seen():
    sheet("A", 2), sheet("B", 2, (1.5, 0, 0))
    return [finds("z_fighting", "A", "B", area=about(1), visible_area=about(1, 0.05))]


@also_turned()
def undersides_on_a_floor_are_not():
    floor(), wall(), slab("Shelf", (1, 2), (0.23, 0.7), (0, 2))
    return [finds("intersecting", "Wall", "Shelf", visible_area=about(0, 0.001))]


@also_turned()
def flicker_half_under_a_crate():
    sheet("A", 2), sheet("B", 2, (1.5, 0, 0)), slab("Crate", (0, 2), (0, 2), (0, 1))
    return [finds("z_fighting", "A", "B", area=about(1), visible_area=about(0.5, 0.08))]


@also_turned("--flush", "0.002")
def overlay_that_flickers_from_afar():
    floor(), sheet("Overlay", 2, (0, 0, 0.0015))
    return [finds("z_fighting", "Floor", "Overlay", area=about(4, 0.01), visible_area=about(4, 0.01))]


@also_turned("--floating")
def table_and_cup_hover_together():
    floor(), box("Table", at=(0, 0, 0.7)), box("Cup", (0.1, 0.1, 0.1), (0, 0, 1.25))
    return [finds("floating", "Table", "Floor", distance=about(0.2))]


@also_turned("--floating")
def picture_on_a_wall():
    floor(), wall(), slab("Picture", (1, 2), (0.25, 0.28), (1.2, 2))
    return []


@also_turned("--floating")
def what_is_animated_or_dynamic_is_free_to_move():
    floor()
    lift, cabin = box("Lift", at=(0, 0, 2)), box("Cabin", at=(3, 0, 0))
    animate(lift, "location", {1: (0, 0, 2), 11: (0, 0, 4)})
    cabin.parent = lift
    rigid(box("Ball", at=(-3, 0, 1)), "BOX").rigid_body.type = "ACTIVE"
    return [finds("floating", name, "Floor", reason="moving") for name in ("Lift", "Cabin", "Ball")]
