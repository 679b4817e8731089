"""PDF to Markdown, HTML and JSON. docs/parse.md is the manual."""

import io
import json
import os
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, BinaryIO, Literal, cast

from octavo._errors import Error
from octavo._native import parse as _native
from octavo._options import option_texts

StrPath = str | os.PathLike[str]


class Document:
    """A parsed PDF. Its lists and dictionaries are copies, shaped as in the JSON."""

    def __init__(self, native: _native.Document) -> None:
        self._native = native

    @classmethod
    def from_json(cls, text: str) -> "Document":
        """Read what to_json or `octavo parse` wrote, in this or an earlier release."""
        return cls(_native.from_json(text))

    def to_markdown(self, *, page_markers: bool = False) -> str:
        """Return the body text, without running heads and page numbers."""
        return self._native.to_markdown(page_markers)

    def to_html(self, *, page_markers: bool = False) -> str:
        """Return one self-contained page."""
        return self._native.to_html(page_markers)

    def to_json(self) -> str:
        """Return everything but the images' bytes."""
        return self._native.to_json()

    def save_images(self, folder: StrPath, *, link_folder: StrPath | None = None) -> None:
        """Write the figures of a parse with images=True, and make Markdown and JSON link to them.

        Links lead into link_folder, which is folder unless given.
        """
        self._native.save_images(folder, folder if link_folder is None else link_folder)
        self.__dict__.pop("_tree", None)

    @property
    def page_count(self) -> int:
        """Of the whole file, whichever pages were parsed."""
        return self._native.page_count

    @property
    def metadata(self) -> dict[str, str]:
        return cast(dict[str, str], self._tree["metadata"])

    @property
    def pages(self) -> list[dict[str, Any]]:
        return cast(list[dict[str, Any]], self._tree["pages"])

    @property
    def blocks(self) -> list[dict[str, Any]]:
        return cast(list[dict[str, Any]], self._tree["blocks"])

    @property
    def warnings(self) -> list[dict[str, Any]]:
        return cast(list[dict[str, Any]], self._tree["warnings"])

    @cached_property
    def _tree(self) -> Any:
        return json.loads(self.to_json())

    def __reduce__(self) -> tuple[Callable[..., "Document"], tuple[str, dict[int, bytes]]]:
        return _unpickle, (self.to_json(), self._native.images())

    def __repr__(self) -> str:
        return f"<octavo.Document pages={len(self.pages)} blocks={len(self.blocks)}>"


def _unpickle(text: str, images: dict[int, bytes]) -> Document:
    native = _native.from_json(text)
    for index, image in images.items():
        native.set_image(index, image)
    return Document(native)


def parse(
    source: StrPath | bytes | bytearray | memoryview | BinaryIO,
    *,
    pages: str | int | Iterable[int] | None = None,
    password: str | None = None,
    ocr: Literal["auto", "always", "never"] | None = None,
    ocr_lang: str | Iterable[str] | None = None,
    layout: Literal["rules", "model", "vision"] | None = None,
    split_tables: bool = False,
    images: bool = False,
    max_file_size: int | None = None,
    max_pages: int | None = None,
    max_megapixels: int | None = None,
    max_nesting: int | None = None,
    page_timeout: int | None = None,
    worker_memory: int | None = None,
    jobs: int | None = None,
    ocr_engine: Literal["tesseract", "ppocr"] | None = None,
    vision_device: Literal["cpu", "cuda", "tensorrt", "coreml"] | None = None,
    vision_model: StrPath | None = None,
    ocr_det_model: StrPath | None = None,
    ocr_rec_model: StrPath | None = None,
) -> Document:
    """Parse a PDF, given as a path, its bytes or a file opened in binary mode.

    The options are the flags of `octavo parse`, and None is a flag's default. Pages are counted
    from 1. Raises octavo.Error when the file cannot be read; trouble with single pages is in the
    document's warnings.
    """
    options = dict(locals())
    del options["source"], options["jobs"]
    texts = option_texts(options)
    if isinstance(source, str | os.PathLike):
        try:
            return Document(_native.parse_path(source, texts, jobs or 0))
        except Error as error:
            name = os.fsdecode(source)
            if error.code == "invalid_argument" or name in error.cause:
                raise
            raise Error(error.code, f"{name}: {error.cause}", error.remedy) from None
    if isinstance(source, bytes | bytearray | memoryview):
        data = bytes(source)
    elif hasattr(source, "read") and not isinstance(source, io.TextIOBase):
        data = source.read()
    else:
        raise TypeError(
            f'parse takes a path, bytes or a file opened with "rb", not {type(source).__name__}'
        )
    return Document(_native.parse_bytes(data, texts, jobs or 0))
