"""Texts to vectors."""

import os
from collections.abc import Iterable
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from octavo._errors import ArgumentError
from octavo._native import encoder as _native


def _utf8(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"a text must be a str, not {type(text).__name__}")
    return text.encode("utf-8", "surrogatepass")  # Lone surrogates count as U+FFFD.


class Encoder:
    """A sentence-transformers model, by Hugging Face name or folder. Threads may share one.

    A named model is downloaded on first use. `revision` is its commit, branch or tag; by default
    the cached one, else the latest. `jobs` is the threads of one call; 0 is every processor.
    `gpu` is CUDA's number for the GPU, when one is used. The `precision` "int8" is faster, at a
    cosine near 0.999 to the exact vector, and runs on the CPU only.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = _native.default_model,
        *,
        revision: str | None = None,
        device: Literal["auto", "cpu", "cuda"] = "auto",
        jobs: int = 0,
        gpu: int = 0,
        precision: Literal["float", "int8"] = "float",
    ) -> None:
        if device not in _native.Device.__members__:
            raise ArgumentError(
                "invalid_argument", f"the device is {device!r}", "give 'auto', 'cpu' or 'cuda'"
            )
        path = os.fsencode(model)
        self._encoder = _native.load(
            path, revision or "", _native.Device[device], jobs, gpu, precision
        )

    def encode(self, texts: str | Iterable[str]) -> NDArray[np.float32]:
        """A row for each text, or one vector for one string. Each is read up to `max_tokens`."""
        batch = [texts] if isinstance(texts, str) else texts
        vectors = self._encoder.encode([_utf8(text) for text in batch])
        return vectors[0] if isinstance(texts, str) else vectors

    def count_tokens(self, text: str) -> int:
        """The tokens of all of `text`, the model's special ones included."""
        return self._encoder.count_tokens(_utf8(text))

    @property
    def dimension(self) -> int:
        return self._encoder.dimension

    @property
    def max_tokens(self) -> int:
        return self._encoder.max_tokens

    @property
    def device(self) -> str:
        """Where the model runs: "cpu" or "cuda"."""
        return self._encoder.device.name

    @property
    def precision(self) -> str:
        return self._encoder.precision

    @property
    def revision(self) -> str:
        """The hub's commit, or a hash of a folder's files."""
        return self._encoder.revision

    @property
    def query_prefix(self) -> str:
        """What the model wants before a query; often empty. `encode` does not add it."""
        return self._encoder.query_prefix

    @property
    def passage_prefix(self) -> str:
        """What the model wants before a passage; often empty. `encode` does not add it."""
        return self._encoder.passage_prefix
