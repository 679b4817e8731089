"""A document loader and an embeddings class for LangChain. docs/export.md is the manual."""

import os
import uuid
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any, Literal, cast

if find_spec("langchain_core") is None:
    raise ModuleNotFoundError(
        "octavo.langchain needs langchain-core: install octavo[langchain]", name="langchain_core"
    )

from langchain_core.document_loaders import BaseLoader
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings

from octavo._encoder import Encoder
from octavo._errors import Error
from octavo._folder import open_folder
from octavo._native.encoder import default_model

__all__ = ["OctavoEmbeddings", "OctavoLoader"]

_Device = Literal["auto", "cpu", "cuda"]
_Precision = Literal["float", "int8"]

# Users' stores hold ids made from this, so it never changes.
_CHUNK_NAMESPACE = uuid.UUID("d552875c-73c4-4dea-89e1-a361ae0d00ad")


class OctavoLoader(BaseLoader):
    """The chunks of the ingest folder `out`, as it is when loading begins, read part by part."""

    def __init__(self, out: str | os.PathLike[str]) -> None:
        self._out = out

    def lazy_load(self) -> Iterator[Document]:
        settings, parts = open_folder(self._out)
        for chunks, _ in parts:
            for chunk in chunks:
                yield _document(chunk, settings.passage_prefix)


def _document(chunk: dict[str, Any], passage_prefix: str) -> Document:
    # Some stores take only a UUID as an id, and only strings and numbers as metadata.
    return Document(
        id=str(uuid.uuid5(_CHUNK_NAMESPACE, chunk["id"])),
        page_content=chunk["text"].removeprefix(passage_prefix),
        metadata={
            "chunk_id": chunk["id"],
            "source": chunk["source"],
            "page": min(chunk["pages"]),
            "last_page": max(chunk["pages"]),
            "headings": " > ".join(chunk["headings"]),
        },
    )


class OctavoEmbeddings(Embeddings):
    """An `octavo.Encoder` that puts the model's prefixes before queries and documents."""

    def __init__(
        self,
        model: str | os.PathLike[str] = default_model,
        *,
        revision: str | None = None,
        device: _Device = "auto",
        jobs: int = 0,
        precision: _Precision = "float",
    ) -> None:
        self._encoder = Encoder(
            model, revision=revision, device=device, jobs=jobs, precision=precision
        )
        self._query_prefix = self._encoder.query_prefix
        self._passage_prefix = self._encoder.passage_prefix

    @classmethod
    def for_folder(
        cls, out: str | os.PathLike[str], *, device: _Device = "auto", jobs: int = 0
    ) -> "OctavoEmbeddings":
        """With the model, revision, precision and prefixes that made the ingest folder `out`."""
        settings, _ = open_folder(out)
        if not settings.model:
            raise Error("not_found", f"{out} has no model yet", "ingest a document into it")
        precision = cast(_Precision, settings.precision)
        embeddings = cls(
            settings.model,
            revision=settings.revision,
            device=device,
            jobs=jobs,
            precision=precision,
        )
        # A model given as a folder has no revisions to choose from.
        if embeddings._encoder.revision != settings.revision:
            raise Error(
                "mismatch",
                f"the model {settings.model} has changed since it made {out}",
                "restore its files, or ingest into a new folder",
            )
        embeddings._query_prefix = settings.query_prefix
        embeddings._passage_prefix = settings.passage_prefix
        return embeddings

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        if isinstance(texts, str):
            raise TypeError("embed_documents takes a list of texts, not one str")
        vectors = self._encoder.encode(self._passage_prefix + text for text in texts)
        return cast(list[list[float]], vectors.tolist())

    def embed_query(self, text: str) -> list[float]:
        return cast(list[float], self._encoder.encode(self._query_prefix + text).tolist())
