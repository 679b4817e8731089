"""An ingest folder as one Parquet file. docs/export.md gives the format."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from octavo._errors import ArgumentError, Error
from octavo._folder import Part, Settings, open_folder

# pyarrow is imported by the call, so that `from octavo import *` and `help` work without it.
if TYPE_CHECKING:
    import pyarrow as pa


def export_parquet(out: str | os.PathLike[str], path: str | os.PathLike[str]) -> int:
    """Writes the chunks and vectors of the ingest folder `out` to `path`, and returns their number.

    They are the folder's contents at the time of the call. `path` is replaced in one step, once
    the new file is whole.
    """
    if find_spec("pyarrow") is None:
        raise ModuleNotFoundError(
            "octavo.export_parquet needs pyarrow: install octavo[parquet]", name="pyarrow"
        )
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    settings, parts = open_folder(out)
    schema = _schema(settings)
    rows = 0
    try:
        with (
            _replacing(Path(path)) as file,
            ParquetWriter(file, schema, use_dictionary=["source"]) as writer,
        ):
            for part in parts:
                try:
                    table = _table(part, schema)
                except (pa.ArrowInvalid, pa.ArrowTypeError, KeyError) as failure:
                    raise Error("damaged", f"a part of {out} is damaged: {failure}") from failure
                writer.write_table(table)
                rows += len(table)
    except OSError as failure:
        raise Error("io", f"cannot write {path}: {failure.strerror or failure}") from failure
    return rows


def _schema(settings: Settings) -> "pa.Schema":
    import pyarrow as pa

    box = pa.struct([("page", pa.int32()), ("box", pa.list_(pa.float64()))])
    columns = [
        ("id", pa.string()),
        ("text", pa.string()),
        ("source", pa.string()),
        ("pages", pa.list_(pa.int32())),
        ("headings", pa.list_(pa.string())),
        ("boxes", pa.list_(box)),
        ("vector", pa.list_(pa.float32(), settings.dimension)),
    ]
    about = {"format": "octavo-parquet", "version": 1, **asdict(settings)}
    if settings.precision == "float":  # Version 1 implies it.
        del about["precision"]
    return pa.schema(columns, metadata={"octavo": json.dumps(about)})


def _table(part: Part, schema: "pa.Schema") -> "pa.Table":
    import pyarrow as pa

    chunks, vectors = part
    columns = {name: [chunk[name] for chunk in chunks] for name in schema.names if name != "vector"}
    columns["vector"] = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    return pa.table(columns, schema=schema)


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path`, or of what it links to, if all goes well."""
    if path.exists() and not path.is_file():
        raise ArgumentError(
            "invalid_argument", f"{path} is not a regular file", "name the Parquet file to write"
        )
    target = Path(os.path.realpath(path))
    # Readers of a folder of Parquet files pass over a name that starts with a dot.
    draft = target.with_name(f".octavo-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
