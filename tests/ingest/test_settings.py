"""The size of chunks and the precision are recorded, and hold for every later run and search."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import octavo
import pytest
from encoder.tiny_model import write_model
from ingest.kit import prose, stored, write_pdf

from ingest import kit

FIXTURES = Path(__file__).parent / "fixtures"


def manifest_of(out):
    return json.loads((out / "manifest.json").read_text())


def test_chunks_have_the_recorded_size_and_overlap(pdfs, out, model):
    words = [f"w{number}" for number in range(10, 100)]
    lines = (" ".join(words[start : start + 15]) for start in range(0, len(words), 15))
    flags = ["--model", model, "--chunk-tokens", 32, "--overlap", 7]
    assert kit.octavo("ingest", write_pdf(pdfs / "a.pdf", "One."), "-o", out, *flags).stderr == ""
    octavo.ingest(write_pdf(pdfs / "b.pdf", "\n".join(lines)), out)
    texts = [chunk["text"] for chunk, _ in stored(out).values() if chunk["source"] == "b.pdf"]
    assert max(map(octavo.Encoder(model).count_tokens, texts)) == 32
    chunks = [text.split() for text in texts]
    assert all(a[-2:] == b[:2] for a, b in itertools.pairwise(chunks))  # A word is 3 tokens.
    assert chunks[0] + [word for chunk in chunks[1:] for word in chunk[2:]] == words
    assert "up to 32 tokens, overlap 7" in kit.octavo("status", out).stdout

    for other in ({"chunk_tokens": 64}, {"overlap": 0}, {"precision": "int8"}):
        with pytest.raises(octavo.Error, match=f"made with --{next(iter(other))[:5]}") as refusal:
            octavo.ingest(pdfs, out, **other)
        assert refusal.value.code == "mismatch"


def test_chunks_must_suit_the_model(pdfs, out, model, tmp_path):
    write_pdf(pdfs / "a.pdf", "Some words.")
    with_prefix = write_model(tmp_path / "e5-tiny")
    for options, words in [
        ({"model": model, "chunk_tokens": 129}, "128 or fewer"),
        ({"model": model, "overlap": 65}, "64 or fewer"),
        ({"model": with_prefix, "chunk_tokens": 16}, "prefix"),
    ]:
        with pytest.raises(ValueError, match=words):
            octavo.ingest(pdfs, out, **options)
    octavo.ingest(pdfs, out, model=model, chunk_tokens=128, overlap=0, precision="float")
    assert manifest_of(out)["version"] == 1


def test_int8_holds_for_later_runs_and_for_search(pdfs, out, model, tmp_path):
    path = write_pdf(pdfs / "a.pdf", prose(1))
    octavo.ingest(path, tmp_path / "float", model=model)
    octavo.search(tmp_path / "float", "river")  # Its model stays loaded.
    assert kit.octavo("ingest", path, "-o", out, "--model", model, "--precision", "int8").stdout
    octavo.ingest(write_pdf(pdfs / "b.pdf", prose(2)), out)
    chunks, vectors = zip(*stored(out).values(), strict=True)
    texts = [chunk["text"] for chunk in chunks]
    int8, plain = (octavo.Encoder(model, device="cpu", precision=p) for p in ("int8", "float"))
    assert (
        np.abs(vectors - int8.encode(texts)).mean()
        < np.abs(vectors - plain.encode(texts)).mean() / 4
    )
    best = max(np.array(vectors) @ int8.encode("river"))
    assert octavo.search(out, "river")[0]["score"] == pytest.approx(best, abs=1e-5)
    assert manifest_of(out)["version"] == 3
    with pytest.raises(octavo.Error, match="made with --precision int8"):
        octavo.ingest(pdfs, out, precision="float")


def test_folder_of_version_3_opens_and_goes_on(pdfs, out, model, tmp_path):
    shutil.copytree(FIXTURES / "version-3", out)
    shutil.copytree(FIXTURES / "version-1/pdfs", pdfs, dirs_exist_ok=True)
    expected = stored(out)
    assert {chunk["id"] for chunks, _ in octavo.load(out) for chunk in chunks} == expected.keys()
    (out / "manifest.json").unlink()  # It is made again from the commit log.
    assert octavo.ingest(pdfs, out).unchanged == 3
    assert manifest_of(out) == manifest_of(FIXTURES / "version-3")

    octavo.ingest(out / "parsed", tmp_path / "second", model=model)
    assert stored(tmp_path / "second").keys() == expected.keys()
    (pdfs / "tides.pdf").rename(pdfs / "sea.pdf")
    assert octavo.ingest(pdfs, out).reused == 1
    assert '"source":"sea.pdf"' in (out / "parsed/sea.pdf.json").read_text()
