"""A model's prefixes open each chunk and each query, unless the folder was begun without them."""

import json
import shutil
from pathlib import Path

import numpy as np
import octavo
import pytest
from encoder.tiny_model import write_model
from ingest.kit import prose, stored, write_pdf
from local_cluster import local_client
from serve.kit import Server, data_of

VERSION_2 = Path(__file__).parent / "fixtures" / "version-2"


def manifest_of(out):
    return json.loads((out / "manifest.json").read_text())


def assert_prefixes(out, model, query_prefix, passage_prefix):
    encoder = octavo.Encoder(model, device="cpu")
    chunks, vectors = zip(*stored(out).values(), strict=True)
    texts = [chunk["text"] for chunk in chunks]
    assert all(text.startswith(passage_prefix) for text in texts)
    assert {text.count("passage: ") for text in texts} == {1 if passage_prefix else 0}
    assert max(map(encoder.count_tokens, texts)) <= encoder.max_tokens
    np.testing.assert_allclose(vectors, encoder.encode(texts), atol=2e-3)

    best = pytest.approx(max(np.array(vectors) @ encoder.encode(query_prefix + "river")), abs=1e-5)
    assert octavo.search(out, "river")[0]["score"] == best
    with Server("--index", out, "--jobs", 1, "--device", "cpu") as server:
        assert data_of(server.post("/search", json={"query": "river"}))[0]["score"] == best


def test_prefixes_are_embedded_here_and_on_a_cluster(tmp_path, pdfs, out):
    model = write_model(tmp_path / "e5-tiny")
    octavo.ingest(write_pdf(pdfs / "a.pdf", prose(1).replace(".", "")), out, model=model)
    with local_client() as client:
        assert octavo.ingest(write_pdf(pdfs / "b.pdf", prose(2)), out, client=client).added == 1
    assert_prefixes(out, model, "query: ", "passage: ")
    assert manifest_of(out)["version"] == 2


def test_the_servers_ingest_gives_the_same_prefixed_chunks(tmp_path, pdfs, out):
    model = write_model(tmp_path / "e5-tiny")
    path = write_pdf(pdfs / "a.pdf", prose(1))
    octavo.ingest(path, out, model=model)
    chunks, vectors = zip(*stored(out).values(), strict=True)
    with Server("--model", model, "--jobs", 1, "--device", "cpu") as server:
        sent = data_of(server.send(path.read_bytes(), route="/ingest", name="a.pdf"))["chunks"]
    np.testing.assert_allclose([chunk.pop("vector") for chunk in sent], vectors, atol=2e-3)
    assert sent == list(chunks)
    assert all(chunk["text"].startswith("passage: ") for chunk in sent)


def test_a_folder_begun_without_prefixes_stays_so(tmp_path, pdfs, out):
    model = write_model(tmp_path / "tiny")
    octavo.ingest(write_pdf(pdfs / "a.pdf", prose(1)), out, model=model)
    model = model.rename(tmp_path / "e5-tiny")
    assert octavo.ingest(write_pdf(pdfs / "b.pdf", prose(2)), out, model=model).added == 1
    assert_prefixes(out, model, "", "")
    assert manifest_of(out)["version"] == 1


def test_folder_of_version_2_opens(pdfs, out):
    shutil.copytree(VERSION_2, out)
    [([chunk], vectors)] = octavo.load(out)
    assert chunk["text"].startswith("passage: ")
    assert vectors.shape == (1, 384)
    (out / "manifest.json").unlink()  # It is made again from the commit log.
    same_file = shutil.copy(VERSION_2.parent / "version-1/pdfs/tides.pdf", pdfs)
    assert octavo.ingest(same_file, out).unchanged == 1
    assert manifest_of(out) == manifest_of(VERSION_2)
