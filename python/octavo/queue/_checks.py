"""Whether a worker can take part: it needs the same Octavo, and must see the same files."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from octavo._errors import Error
from octavo._native import queue as native


@cache
def this_octavo() -> str:
    """The version, and a digest that tells apart two checkouts of one version."""
    package = Path(__file__).resolve().parents[1]
    sources = sorted([*package.glob("*.py"), *package.glob("queue/*.py")])
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources))
    return f"{native.version}+{digest.hexdigest()[:8]}"


def objection(octavo: str, paths: Iterable[str] = ()) -> str | None:
    """Why this worker cannot serve a client that has `octavo`, if it cannot."""
    if octavo != this_octavo():
        return f"has Octavo {this_octavo()}, and the client has {octavo}"
    unseen = [path for path in paths if not os.access(path, os.R_OK)]
    if unseen:
        more = f" and {len(unseen) - 1:,} more" if len(unseen) > 1 else ""
        return f"cannot see {unseen[0]}{more}"
    return None


def unfit_workers(objections: Mapping[str, str]) -> Error:
    named = [f"the worker {address} {why}" for address, why in sorted(objections.items())]
    if len(named) > 5:
        named[5:] = [f"and {len(named) - 5:,} more workers are unfit"]
    return Error(
        "mismatch",
        "; ".join(named),
        "every worker needs the same Octavo, and the same files under the same paths",
    )


def check_workers(client: Any, paths: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Raises an Error that names each worker with another Octavo, or without one of `paths`."""

    def look(octavo: str, absolute: list[str]) -> str | None:  # Local, so it is sent by value.
        try:
            from octavo.queue import _checks
        except ImportError as failure:
            return f"cannot import Octavo: {failure}"
        return _checks.objection(octavo, absolute)

    absolute = [str(Path(path).absolute()) for path in paths]
    answers = client.run(look, this_octavo(), absolute, on_error="ignore")  # Workers may die.
    if objections := {address: why for address, why in answers.items() if why}:
        raise unfit_workers(objections)
