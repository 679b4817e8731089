"""PDFs to a folder of chunks and vectors, and reading that folder."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from octavo._errors import Error
from octavo._native import ingest as _native
from octavo._options import option_texts

if TYPE_CHECKING:
    from distributed import Client

_Path = str | os.PathLike[str]
_Chunk = dict[str, Any]


@dataclass(frozen=True)
class Problem:
    """A file that failed, or something to know about one that did not."""

    source: str
    path: str
    code: str
    cause: str


@dataclass(frozen=True, kw_only=True)
class IngestReport:
    """One run's work. `added`, `unchanged`, `reused` and `pruned` count documents.

    The reused are among the added: renamed files and duplicates, which were not embedded.
    """

    added: int
    unchanged: int
    failed: list[Problem]
    warnings: list[Problem]
    pages: int
    chunks: int
    tokens: int
    seconds: float
    reused: int = 0
    pruned: int = 0


def ingest(
    paths: _Path | Iterable[_Path],
    out: _Path,
    *,
    model: _Path | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    jobs: int | None = None,
    client: "Client | None" = None,
    chunk_tokens: int | None = None,
    overlap: int | None = None,
    precision: Literal["float", "int8"] | None = None,
    keep: Literal["md", "json"] | None = None,
    prune: bool | Literal["force"] = False,
    **parse_options: object,
) -> IngestReport:
    """Adds to the folder `out` each PDF among or below `paths` that it lacks, or the JSON of one.

    A file that fails is listed in the report, and the rest go on. After any stop, the same call
    carries on. `model`, `chunk_tokens`, `overlap`, `precision`, `keep` and the options of
    `octavo.parse` default to those the folder was made with. `keep` saves the parsed documents in
    `out`/parsed. `prune` drops the documents that were deleted from the folders given, and with
    "force" every document whose file is missing.
    With a Dask `client`, its workers do the documents, and `device` and `jobs` hold for each.
    """
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    cluster = None
    if client is not None:
        from octavo._cluster import Cluster  # Dask is an extra.

        cluster = Cluster(client, device, jobs or 0)
    parsing = option_texts(parse_options)
    fields = _native.ingest(
        listed,
        out,
        model or "",
        device,
        jobs or 0,
        parsing,
        chunk_tokens=chunk_tokens,
        overlap=overlap,
        precision=precision,
        keep=keep or "",
        prune=str(prune).lower(),
        cluster=cluster,
        as_command=False,
    )
    for name in ("failed", "warnings"):
        fields[name] = [Problem(*problem) for problem in fields[name]]
    return IngestReport(**fields)


def search(out: _Path, query: str, k: int = 5) -> list[_Chunk]:
    """The `k` chunks nearest to `query`, best first, each with its cosine as `score`."""
    lines = _native.search(out, str.encode(query, errors="replace"), k)
    return [json.loads(line) for line in lines]


def load(out: _Path) -> Iterator[tuple[list[_Chunk], NDArray[np.float32]]]:
    """Each part's chunks and its vectors, which are mapped and read-only, and match row for row.

    They are the folder's contents at the time of the call, whatever an ingest does meanwhile.
    """
    return load_with_manifest(out)[1]


def load_with_manifest(
    out: _Path,
) -> tuple[dict[str, Any], Iterator[tuple[list[_Chunk], NDArray[np.float32]]]]:
    manifest, parts = _native.map_folder(out)
    return json.loads(manifest), (
        (_chunks_in(text.tobytes(), path), vectors) for path, text, vectors in parts
    )


def _chunks_in(text: bytes, path: Path) -> list[_Chunk]:
    try:
        return [json.loads(line) for line in text.splitlines()]
    except ValueError as failure:
        raise Error("damaged", f"{path} is damaged: {failure}") from failure
