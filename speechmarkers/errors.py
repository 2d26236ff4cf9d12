"""The kinds of fault that are not ours."""


class UsageError(Exception):
    """The call itself is wrong, so nothing was analysed."""


class ReadOnly(UsageError):
    """The run can be read, and not changed."""


class BadRecording(Exception):
    """One recording can't be analysed as it is. The others can."""


class StorageDown(Exception):
    """A server doesn't answer, or the disk is full. No recording is to blame, so the call ends."""
