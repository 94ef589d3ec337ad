"""What an adaptive loop has learnt of when its target changes."""

from msgspec import Struct


class Burst(Struct, frozen=True, array_like=True):
    """How changes follow one another on one time scale."""

    pending: float = 0.0  # recent changes whose follow-ups may still come; it fades
    chances: float = 0.0  # changes whose time for a follow-up has passed
    follow_ups: float = 0.0  # changes that are put down to an earlier one


class Guesses(Struct, frozen=True, array_like=True):
    """A number for each guess at how changes come."""

    bursts: float  # one brings others, and some times of day are busier
    random: float
    regular: float  # after about the same gap each time
    hourly: float  # at the same minutes of the hour
    daily: float  # at the same minutes of the day


class Rhythm(Struct, frozen=True, omit_defaults=True):
    """The counts are fractions, since a change is shared among its possible causes, and fade."""

    at: float | None = None  # of the last look
    watched: float = 0.0  # seconds
    changes: float = 0.0
    fresh_changes: float = 0.0  # those that no earlier change explains
    bursts: tuple[Burst, ...] = ()
    hours: tuple[float, ...] = ()  # changes, by the hour of the local day
    minutes_of_hour: tuple[float, ...] = ()
    minutes_of_day: tuple[float, ...] = ()
    last_change: float = 0.0  # its likeliest time
    gaps: tuple[float, ...] = ()  # between the last few changes
    trust: Guesses | None = None  # the shares add up to 1
