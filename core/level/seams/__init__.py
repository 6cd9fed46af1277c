"""Cracks and lips between pieces of floor, wall and ceiling.

`pieces` finds the pieces and their outlines, `joints` measures how two of them meet, and `check` asks the rest of the
level whether that shows.
"""
