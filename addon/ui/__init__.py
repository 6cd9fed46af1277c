"""The viewport.

`operators` start checks and call `actions`. Each scene's latest check is kept in `results`, which `panels` and
`drawing` show as `view` asks, in the words of `text`.
"""
