"""The exceptions of the C++ API. The extension module looks them up by name."""

import builtins


class Error(Exception):
    """The base of braze's own exceptions."""

    __module__ = "braze"


class UsageError(Error, ValueError):
    """The caller's mistake: a bad shape, type, option or file. The call has changed nothing."""

    __module__ = "braze"


class RuntimeError(Error, builtins.RuntimeError):
    """A valid call that failed as it ran, as it does for an index that is out of range."""

    __module__ = "braze"


class InternalError(Error):
    """A bug in braze."""

    __module__ = "braze"
