"""A collision world: bodies whose trees are kept from one query to the next."""

from .queries import World as World
