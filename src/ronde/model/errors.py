"""The failures that ronde expects. Each message names the cause and, where known, the remedy."""


class RondeError(Exception):
    """Shown to the user as it is, without a traceback."""

    exit_code = 3


class UsageError(RondeError):
    """A wrong line, option or file. `suggestion` is a loop line that would work instead."""

    exit_code = 2

    def __init__(self, message: str, *, suggestion: str = "") -> None:
        super().__init__(message)
        self.suggestion = suggestion


class CannotSee(RondeError):
    """A look gave no reading. The loop keeps its baseline and says so once for each `cause`.

    A `transient` failure is retried within seconds before anyone is told, and doesn't end a
    `ronde wait`. `retry_after` holds the next turn back, with the message as the reason.
    """

    def __init__(
        self,
        message: str,
        *,
        remedy: str = "",
        cause: str = "",
        transient: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.remedy = remedy
        self.cause = cause or message
        self.transient = transient
        self.retry_after = retry_after


class Unreachable(CannotSee):
    """No answer came from `host`, so this machine's own network may be at fault.

    Causes: dns, resolver, route, refused, reset, timeout, tls, certificate, proxy, protocol,
    descriptors.
    """

    def __init__(self, message: str, *, cause: str, host: str, remedy: str = "") -> None:
        super().__init__(message, remedy=remedy, cause=cause, transient=True)
        self.host = host


class Offline(RondeError):
    """This machine's network is out: one notice for all loops, and no site is called down."""


class OutOfBudget(RondeError):
    """A loop reached one of its limits on model calls."""

    exit_code = 1
