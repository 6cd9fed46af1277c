"""The items of every stored choice. A .blend keeps the numbers, so none may ever change or be reused."""

Item = tuple[str, str, str, int]

SCOPES: list[Item] = [
    ("SELECTED", "Selected", "Check the selected objects against each other", 1),
    ("SELECTED_SCENE", "Selected vs Scene", "Check the selected objects against everything in the scene", 2),
    ("COLLECTION", "Collection", "Check the objects of one collection against each other", 3),
    ("SCENE", "Scene", "Check every visible object in the scene", 0),
]
SHAPES: list[Item] = [
    ("MESH", "Mesh", "The exact surface, concave or open", 1),
    ("HULL", "Convex Hull", "The tightest convex shape around the mesh", 2),
    ("BOX", "Box", "A box that is fitted to the mesh and turns with it", 3),
    ("AABB", "Axis-Aligned Box", "A box around the mesh that keeps to the world's axes", 4),
    ("SPHERE", "Sphere", "A sphere that is fitted around the mesh", 5),
    ("CAPSULE", "Capsule", "A capsule that is fitted around the mesh", 6),
    ("CYLINDER", "Cylinder", "A cylinder that is fitted around the mesh", 7),
]
OBJECT_SHAPES: list[Item] = [("SCENE", "Scene Default", "Use the shape that is set for the scene", 0), *SHAPES]
GEOMETRIES: list[Item] = [
    ("VISIBLE", "Visible", "Check what the player sees, without collision meshes and lower levels of detail", 0),
    ("COLLIDERS", "Colliders", "Check what the engine collides: an object's colliders stand in for it", 1),
]
FRAME_RANGES: list[Item] = [
    ("AUTO", "Automatic", "The preview range if it is on, or else the scene's range", 0),
    ("SCENE", "Scene", "The scene's frame range", 1),
    ("PREVIEW", "Preview", "The preview range", 2),
    ("KEYS", "Keyframes", "From the first to the last keyframe of what is checked", 3),
    ("CUSTOM", "Custom", "The frames that you type in", 4),
]
EFFECTS: list[Item] = [
    ("IGNORE", "Ignore", "Hide the findings between these objects", 0),
    ("ALLOW", "Allow Depth", "Let these objects sink into each other, up to a depth", 1),
    ("CLEARANCE", "Require Clearance", "Report these objects when they touch or come closer than a distance", 2),
]
MATCHES: list[Item] = [
    ("NAME", "Name", "Choose objects by their own names", 0),
    ("COLLECTION", "Collection", "Choose objects by the name of any collection that holds them", 1),
]
KINDS: list[Item] = [
    ("INTERSECTING", "Intersecting", "Objects that clip into each other", 1),
    ("Z_FIGHTING", "Z-Fighting", "Faces that lie in one plane and flicker", 2),
    ("CONTAINED", "Contained", "An object that is wholly buried in another", 4),
    ("DUPLICATE", "Duplicate", "The same surface twice", 8),
    ("COLLISION", "Collision", "Moving objects that overlap on a tick", 16),
    ("TUNNELING", "Tunneling", "Moving objects that overlap only between ticks", 32),
    ("FLOATING", "Floating", "An object that touches nothing", 64),
    ("NEAR", "Near", "Objects that are closer than the clearance", 128),
    ("TOUCHING", "Touching", "Objects that touch without clipping", 256),
]
