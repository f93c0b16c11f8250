"""Exit statuses, and the errors that end a command with one clear line."""

from enum import IntEnum


class Exit(IntEnum):
    HOLDS = 0
    VIOLATED = 1
    BAD_INPUT = 2
    COULD_NOT_TELL = 3


class ForgetcheckError(Exception):
    """An error whose message is meant for the user."""

    exit_status = Exit.COULD_NOT_TELL


class BadInput(ForgetcheckError):
    """The call, or a file that it names, is wrong."""

    exit_status = Exit.BAD_INPUT


class AdapterBroke(ForgetcheckError):
    """The store could not be reached, hung, crashed or broke the protocol."""
