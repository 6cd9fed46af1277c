"""From a check to the rows of the list, and keeping those true.

`jobs` checks a `subject` and makes a `review`, which `listing` lays out as rows. After that, `watch` hears of
`changes` to the scene, and has `live` look into them.
"""
