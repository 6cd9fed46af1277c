"""Copies of an asset share a row, whatever Blender calls them."""

from scenes.kit import add, box, floor
from support.checking import record_for


def test_linked_duplicates_and_exported_names_share_rows(scene):
    floor()
    crate = box("x7f", at=(0, 0, 0.4))
    add("Kiste", crate.data, (2, 0, 0.4))
    box("Plinth", at=(4, 0, 0.4))
    for number in range(3):
        box(f"Box.04{number}_0", (1, 1 + number, 1), (2 * number, 5, 0.4))
    rows = {(group["a"], group["count"]) for group in record_for()["groups"]}
    assert rows == {("Kiste, x7f", 2), ("Plinth", 1), ("Box.*", 3)}
