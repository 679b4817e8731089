"""Which kernels there are, which to use, and which ran."""

from collections.abc import Iterator
from contextlib import contextmanager

from octavo._native import attention as native
from octavo.attention._call import refusal


def backends(device: object = "cpu") -> list[str]:
    """The back ends that run on "cpu", "cuda" or "cuda:N", fastest first."""
    kind, _, number = str(device).partition(":")
    if kind not in ("cpu", "cuda") or not (number or "0").isdecimal():
        raise refusal(f"device is {device!r}", 'give "cpu", "cuda" or "cuda:N"')
    return native.backends(-1 if kind == "cpu" else int(number or 0))


@contextmanager
def use_backend(name: str) -> Iterator[None]:
    """Makes this thread's calls run on the named back end, or fail."""
    previous = native.choose_backend(name)
    try:
        yield
    finally:
        native.choose_backend(previous)


def last_backend() -> str | None:
    """The back end that ran this thread's latest call."""
    return native.last_backend() or None
