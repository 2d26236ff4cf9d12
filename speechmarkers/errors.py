"""The two kinds of fault that are the input's and not ours."""


class UsageError(Exception):
    """The call itself is wrong, so nothing was analysed."""


class BadRecording(Exception):
    """One recording can't be analysed as it is. The others can."""
