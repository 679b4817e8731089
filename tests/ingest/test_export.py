import json
import os
import re
import resource
import shutil
import subprocess
import sys
import uuid
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import octavo
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from encoder.tiny_model import edit_json, write_json, write_model
from ingest.kit import EXAMPLES, prose, stored, write_pdf
from octavo.langchain import OctavoEmbeddings, OctavoLoader

FIXTURES = Path(__file__).parent / "fixtures"
MANUAL = (Path(__file__).parents[2] / "docs" / "export.md").read_text()
QUESTION = "Why is Venus hotter than Mercury?"


@pytest.fixture(scope="module", params=[("", ""), ("query: ", "passage: ")], ids=["plain", "e5"])
def prefixes(request):
    return request.param


@pytest.fixture(scope="module")
def prefixed_model(prefixes, tmp_path_factory):
    model = write_model(tmp_path_factory.mktemp("model"))
    prompts = dict(zip(["query", "passage"], prefixes, strict=True))
    write_json(model / "config_sentence_transformers.json", {"prompts": prompts})
    return model


@pytest.fixture(scope="module")
def examples(prefixed_model, tmp_path_factory):
    """A folder with a part for each example."""
    out = tmp_path_factory.mktemp("examples") / "out"
    for pdf in sorted(EXAMPLES.glob("*.pdf")):
        octavo.ingest(pdf, out, model=prefixed_model, ocr="never")
    return out


@pytest.fixture
def old(out):
    return shutil.copytree(FIXTURES / "version-1" / "out", out)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "exports").mkdir()
    return tmp_path / "exports" / "chunks.parquet"


@pytest.fixture
def follow_manual(monkeypatch):
    """Runs the code of the named sections beside a folder, and returns its variables."""
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    monkeypatch.setattr(duckdb, "connect", partial(duckdb.connect, config=offline))
    for name in list(os.environ):
        if name.startswith(("LANGSMITH_", "LANGCHAIN_")):
            monkeypatch.delenv(name)
    blocks = dict(
        re.findall(r"^## (\w+)\n.*?```python\n(.*?)```", MANUAL, re.DOTALL | re.MULTILINE)
    )
    assert len(blocks) == MANUAL.count("```python") == 4

    def follow(out, *sections):
        monkeypatch.chdir(out.parent)
        for section in sections:
            exec(blocks[section], variables := {})
        return variables

    return follow


def assert_finds_what_search_does(out, ids, scores):
    hits = octavo.search(out, QUESTION)
    assert ids == [hit["id"] for hit in hits]
    np.testing.assert_allclose(scores, [hit["score"] for hit in hits], atol=1e-3)


def assert_holds(file, expected):
    rows = pq.read_table(file).to_pylist()
    assert sorted(row["id"] for row in rows) == sorted(expected)
    for row in rows:
        chunk, vector = expected[row["id"]]
        assert row == chunk | {"vector": vector.tolist()}


def about(file):
    return json.loads(pq.read_metadata(file).metadata[b"octavo"])


def test_duckdb_recipe(examples, follow_manual):
    ids, *_, scores = zip(*follow_manual(examples, "Parquet", "DuckDB")["hits"], strict=True)
    assert_finds_what_search_does(examples, list(ids), scores)


def test_faiss_recipe(examples, follow_manual):
    found = follow_manual(examples, "FAISS")
    assert_finds_what_search_does(examples, [hit["id"] for hit in found["hits"]], found["scores"])


def test_langchain_recipe(examples, follow_manual):
    found = follow_manual(examples, "LangChain")
    scores = [score for _, score in found["store"].similarity_search_with_score(QUESTION, k=5)]
    ids = [hit.metadata["chunk_id"] for hit in found["hits"]]
    assert_finds_what_search_does(examples, ids, scores)


def test_parquet_holds_every_chunk_and_names_the_model(examples, file, prefixed_model, prefixes):
    assert octavo.export_parquet(examples, file) == len(stored(examples))
    assert_holds(file, stored(examples))
    assert pq.read_metadata(file).num_row_groups == len(list(octavo.load(examples)))
    assert pq.read_schema(file).field("vector").type == pa.list_(pa.float32(), 64)
    assert about(file)["model"] == str(prefixed_model)
    assert about(file)["revision"] == octavo.Encoder(prefixed_model).revision
    assert (about(file)["query_prefix"], about(file)["passage_prefix"]) == prefixes


def test_parquet_of_version_1_is_still_what_is_written(old, file):
    octavo.export_parquet(old, file)
    assert pq.read_table(file).equals(pq.read_table(FIXTURES / "version-1.parquet"))
    assert about(file) == about(FIXTURES / "version-1.parquet")


def test_int8_folder_leaves_with_its_precision(pdfs, out, model, file):
    octavo.ingest(write_pdf(pdfs / "a.pdf", prose(0)), out, model=model, precision="int8")
    octavo.export_parquet(out, file)
    assert about(file)["precision"] == "int8"
    expected = octavo.Encoder(model, device="cpu", precision="int8").encode("river")
    assert OctavoEmbeddings.for_folder(out, device="cpu").embed_query("river") == expected.tolist()


def test_only_live_rows_leave(pdfs, out, model, file, tmp_path):
    write_pdf(pdfs / "kept.pdf", prose(0))
    write_pdf(pdfs / "größe's.pdf", "The first wording.")
    octavo.ingest(pdfs, out, model=model)
    before = shutil.copytree(out, tmp_path / "before")
    write_pdf(pdfs / "größe's.pdf", "Another wording, and a longer one.")
    octavo.ingest(pdfs, out)
    live = stored(out)
    for name in ("chunks", "vectors"):  # As after a kill just before retired parts are removed.
        shutil.copytree(before / name, out / name, dirs_exist_ok=True)

    octavo.export_parquet(out, file)
    assert_holds(file, live)
    assert sorted(one.metadata["chunk_id"] for one in OctavoLoader(out).load()) == sorted(live)


def test_empty_folder_exports_with_or_without_a_model(pdfs, out, model, file):
    octavo.ingest(write_pdf(pdfs / "blank.pdf", ""), out, model=model)
    for dimension in (64, 0):
        assert octavo.export_parquet(out, file) == 0
        assert pq.read_table(file).num_rows == 0
        assert about(file)["dimension"] == dimension
        assert OctavoLoader(out).load() == []
        edit_json(out / "manifest.json", settings=None)
    with pytest.raises(octavo.Error, match="no model yet"):
        OctavoEmbeddings.for_folder(out)


@pytest.mark.parametrize(
    ("right", "wrong"), [(b"{", b"?"), (b'"text"', b'"next"'), (b"[1]", b'"1"')]
)
def test_damaged_part_leaves_the_earlier_export(old, file, right, wrong):
    file.write_text("earlier")
    part = max((old / "chunks").iterdir())
    part.write_bytes(part.read_bytes().replace(right, wrong))
    with pytest.raises(octavo.Error, match="damaged"):
        octavo.export_parquet(old, file)
    assert [path.read_text() for path in file.parent.iterdir()] == ["earlier"]


def test_refused_write_leaves_the_earlier_export(examples, file):
    file.write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(octavo.Error, match=r"cannot write .*chunks\.parquet: File too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
        try:
            octavo.export_parquet(examples, file)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_text() for path in file.parent.iterdir()] == ["earlier"]


def test_replaced_export_keeps_its_link_and_permissions(old, file, tmp_path):
    file.touch(mode=0o600)
    (tmp_path / "link").symlink_to(file)
    octavo.export_parquet(old, tmp_path / "link")
    assert_holds(file, stored(old))
    assert file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("folder", "path", "words"),
    [
        ("absent", "a.parquet", "absent does not exist"),
        ("out", "absent/a.parquet", r"absent/a\.parquet: No such file"),
        ("out", "out", "out is not a regular file"),
    ],
)
def test_wrong_path_is_named(old, tmp_path, folder, path, words):
    with pytest.raises(octavo.Error, match=words):
        octavo.export_parquet(tmp_path / folder, tmp_path / path)
    assert list(tmp_path.iterdir()) == [old]


def test_documents_have_flat_metadata_and_distinct_uuids(examples, prefixes):
    rows = stored(examples)
    documents = OctavoLoader(examples).load()
    assert len({uuid.UUID(document.id) for document in documents}) == len(rows)
    for document in documents:
        chunk, _ = rows[document.metadata["chunk_id"]]
        assert prefixes[1] + document.page_content == chunk["text"]
        assert document.metadata == {
            "chunk_id": chunk["id"],
            "source": chunk["source"],
            "page": chunk["pages"][0],
            "last_page": chunk["pages"][-1],
            "headings": " > ".join(chunk["headings"]),
        }


def test_loader_is_lazy_and_its_ids_never_change(old):
    part = max((old / "chunks").iterdir())
    part.write_bytes(part.read_bytes().replace(b"{", b"?"))
    documents = OctavoLoader(old).lazy_load()
    assert next(documents).id == "3fc589b5-70e7-5ac2-9b76-de3a36ec5cfa"
    with pytest.raises(octavo.Error, match="damaged"):
        next(documents)


def test_embeddings_are_the_encoders_as_lists(prefixed_model, prefixes):
    query, passage = prefixes
    embeddings = OctavoEmbeddings(prefixed_model, device="cpu")
    encoder = octavo.Encoder(prefixed_model, device="cpu")
    vectors = encoder.encode([passage + "a", passage + "b c"])
    assert embeddings.embed_documents(["a", "b c"]) == vectors.tolist()
    assert embeddings.embed_query("a") == encoder.encode(query + "a").tolist()
    assert embeddings.embed_documents([]) == []
    with pytest.raises(TypeError, match="a list of texts"):
        embeddings.embed_documents("one text")


def test_embeddings_refuse_a_model_that_has_changed(pdfs, out, tmp_path):
    model = write_model(tmp_path / "model")
    octavo.ingest(write_pdf(pdfs / "a.pdf", "Some words."), out, model=model)
    write_model(model, seed=1)
    with pytest.raises(octavo.Error, match="has changed"):
        OctavoEmbeddings.for_folder(out)


@pytest.mark.parametrize(
    ("use", "extra"),
    [("export_parquet('out', 'a.parquet')", "parquet"), ("import octavo.langchain", "langchain")],
)
def test_missing_package_names_its_extra(use, extra):
    hide = "import sys; sys.modules.update(pyarrow=None, langchain_core=None)"
    code = f"{hide}; from octavo import *; {use}"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stderr.endswith(f"install octavo[{extra}]\n")
