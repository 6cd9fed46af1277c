"""Errors whose message is meant for the user, as it stands and without a traceback."""


class CheckError(ValueError):
    """The check cannot run on this input. The message names the cause."""


class LimitError(CheckError):
    """The level is past one of the stated limits."""
