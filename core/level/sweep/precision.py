"""How finely a sweep looks. Lengths are multiples of the pair's tolerance."""

# Samples are added until the probes of a span lie this near its chords. The path then runs through the probes too,
# which leaves about a seventh of that.
FIT = 0.5
# Surfaces within this of each other are in contact, and the verdict at rest is asked for.
BAND = 1.5
# Triangles that a plane parts but for this are sliding. It is above one, so that where they are not, a snapshot agrees.
SLACK = 1.1
# A face has gone through another once it has been this far to both sides of it.
PASSAGE = 1.25
# A body or a face with no more than this across is too thin for a snapshot to find it deep in a sheet.
THIN = 2 * PASSAGE
# The ends of a stretch are found to within this much travel...
FINE = 0.25
# ...and this many frames.
FINE_FRAMES = 0.002
# No span is cut below this many frames: a millimetre at a hundred kilometres a frame.
SHORTEST_SPAN = 1e-8
