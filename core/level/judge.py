"""The name under which `WorldCache` was released. The `judge` arguments of the checks take one."""

from .cache import WorldCache as Judge

__all__ = ["Judge"]
