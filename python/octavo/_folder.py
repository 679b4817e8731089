"""An ingest folder's rows together with the model that made them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from octavo._ingest import load_with_manifest

Part = tuple[list[dict[str, Any]], NDArray[np.float32]]


@dataclass(frozen=True)
class Settings:
    """The manifest's account of the vectors. The defaults are a folder's before its first model."""

    model: str = ""
    revision: str = ""
    dimension: int = 0
    query_prefix: str = ""
    passage_prefix: str = ""
    precision: str = "float"


def open_folder(out: str | os.PathLike[str]) -> tuple[Settings, Iterator[Part]]:
    manifest, parts = load_with_manifest(out)
    recorded = manifest["settings"] or {}
    known = recorded.keys() & Settings.__dataclass_fields__.keys()
    return Settings(**{name: recorded[name] for name in known}), parts
