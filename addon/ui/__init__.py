"""The viewport.

`operators` start checks in `running` and call `actions`. Each scene's latest check is kept in `results`, which `panels`
show in the words of `text`, and `drawing` as the lines and triangles of `geometry`.
"""
