"""The plain data that the parts of a queue pass to each other."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

from octavo._errors import ArgumentError
from octavo._native import queue as native

LONGEST_S = 1e9


def require(name: str, value: Any, least: float, most: float, *, whole: bool = False) -> None:
    if not (isinstance(value, Integral if whole else Real) and least <= float(value) <= most):
        kind = "an integer" if whole else "a number"
        raise ArgumentError(
            "invalid_argument",
            f"queue: {name} is {value!r}, and must be {kind} from {least:,} to {most:,.0f}",
        )


@dataclass(frozen=True)
class Options:
    """How one task is run."""

    retries: int = 0
    timeout: float | None = None
    delay: float = 0
    priority: int = 0
    key: str | None = None

    def __post_init__(self) -> None:
        require("retries", self.retries, 0, 10**9, whole=True)
        if self.timeout is not None:
            require("timeout", self.timeout, 0.001, LONGEST_S)
        require("delay", self.delay, 0, LONGEST_S)
        require("priority", self.priority, -native.max_priority, native.max_priority, whole=True)
        if self.key is not None and not (isinstance(self.key, str) and 0 < len(self.key) <= 4096):
            raise ArgumentError(
                "invalid_argument",
                f"queue: key is {self.key!r:.80}, and must be a string of 1 to 4,096 characters",
            )


@dataclass(frozen=True)
class Settings:
    """One opening of a queue."""

    name: str  # Unique to this opening.
    folder: str | None
    shards: int
    session: int
    lease_s: float
    backoff_s: float
    defaults: Options


class Stats(NamedTuple):
    """Every confirmed task counts in exactly one field."""

    ready: int = 0
    leased: int = 0
    delayed: int = 0
    dead: int = 0
    done: int = 0
    dropped: int = 0  # Cancelled tasks and forgotten dead letters.

    @property
    def pending(self) -> int:
        return self.ready + self.leased + self.delayed


class Place(NamedTuple):
    """Where a shard is open."""

    address: str | None  # None: in the executor's own process.
    opening: int  # Counts the shard's moves.


class Plan(NamedTuple):
    """What the executor asks of one worker."""

    places: list[Place | None]  # By shard.
    seats: range  # The numbers of the consumers that it runs. With none it leases nothing.
    brief: bytes  # What a ConsumerPool tells its consumers.
