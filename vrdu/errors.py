"""The errors that users are meant to read."""


class VrduError(Exception):
    """Something the user can put right. The message is one line: the file, the cause and the cure."""


class UsageError(VrduError):
    """The request itself is wrong, whatever the files hold."""
