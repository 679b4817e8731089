import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openai
import pytest
from encoder.tiny_model import write_model
from ingest.kit import octavo, prose, stored, write_pdf
from octavo import Encoder
from serve.kit import Server, data_of, failure_of

TEXTS = ["a river stone", "", "café " * 500]


@pytest.fixture(scope="module")
def embed(server):
    http = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", http_client=http) as client:
        yield client.embeddings.create


def sources_of(server, **body):
    hits = data_of(server.post("/search", json={"query": "river", "k": 1000, **body}))
    return {hit["source"] for hit in hits}


def test_ingest_gives_the_command_lines_chunks(server, corpus, index):
    name = "planets-report.pdf"
    data = data_of(server.send((corpus / name).read_bytes(), route="/ingest", name=name))
    expected = [row for row in stored(index).values() if row[0]["source"] == name]
    assert len(expected) > 5
    assert (data["dimension"], data["warnings"]) == (64, [])
    vectors = [chunk.pop("vector") for chunk in data["chunks"]]
    assert data["chunks"] == [chunk for chunk, _ in expected]
    np.testing.assert_allclose(vectors, [vector for _, vector in expected], atol=2e-3)


def test_ingest_keeps_any_name_as_text(server, corpus):
    name = '../"}\\<é>\n.pdf'
    response = server.post(
        "/ingest", content=(corpus / "2024/a.pdf").read_bytes(), params={"source": name}
    )
    assert {chunk["source"] for chunk in data_of(response)["chunks"]} == {name}


def test_ingest_of_a_blank_page_has_no_chunks(server, tmp_path):
    blank = write_pdf(tmp_path / "a.pdf", "").read_bytes()
    assert data_of(server.send(blank, route="/ingest"))["chunks"] == []


@pytest.mark.parametrize("more", [{}, {"encoding_format": "float", "dimensions": 64, "user": "u"}])
def test_the_openai_client_gets_the_encoders_vectors(embed, model, more):
    answer = embed(model="tiny", input=TEXTS, **more)
    assert [item.index for item in answer.data] == [0, 1, 2]
    vectors = [item.embedding for item in answer.data]
    np.testing.assert_allclose(vectors, Encoder(model, device="cpu").encode(TEXTS), atol=1e-5)
    assert answer.usage.prompt_tokens == 12 + 2 + 128
    assert len(embed(model=answer.model, input="one text", **more).data) == 1


def test_the_openai_client_understands_failures(embed, tmp_path):
    for name in ["somebody/other-model", str(write_model(tmp_path / "other"))]:
        with pytest.raises(openai.NotFoundError, match=r"ask for .*tiny") as caught:
            embed(model=name, input="a")
        assert caught.value.code == "model_not_found"
    for more in [{"input": []}, {"input": [[1, 2]]}, {"input": ["a"] * 2049}, {"dimensions": 32}]:
        with pytest.raises(openai.BadRequestError, match="must be"):
            embed(**{"model": "tiny", "input": "a", **more})


def test_requests_share_batches_and_get_their_own_vectors(server, model):
    """Short requests, made while a long one keeps the model busy, add next to no batches."""
    long = [prose(seed, lines=10) for seed in range(512)]
    short = [f"text {number}" for number in range(32)]

    def vectors_of(texts):
        answer = server.post("/v1/embeddings", json={"input": texts}).json()
        return [item["embedding"] for item in answer["data"]]

    def batches():
        return server.metric("octavo_embedding_batches_total")

    start = batches()
    alone = vectors_of(long)
    batches_alone = batches() - start
    with ThreadPoolExecutor(33) as pool:
        together, *rows = pool.map(vectors_of, [long, *short])
    assert batches() - start - 2 * batches_alone < len(short)
    np.testing.assert_allclose(together, alone, atol=1e-5)
    expected = Encoder(model, device="cpu").encode(short)
    np.testing.assert_allclose(np.concatenate(rows), expected, atol=1e-5)


def test_search_gives_the_command_lines_hits(server, index):
    lines = octavo("search", index, "hot planets", "-k", 3, "--json").stdout.splitlines()
    hits = data_of(server.post("/search", json={"query": "hot planets", "k": 3}))
    assert hits == [
        hit | {"score": pytest.approx(hit["score"], abs=1e-5)} for hit in map(json.loads, lines)
    ]
    assert len(hits) == 3


def test_search_filters_by_file_or_folder(server):
    in_folder = {"2024/a.pdf", '2024/b ",source".pdf'}
    assert sources_of(server) == {*in_folder, "2024-old.pdf", "planets-report.pdf"}
    assert sources_of(server, source="2024") == sources_of(server, source="2024/") == in_folder
    two = ['2024/b ",source".pdf', "planets-report.pdf"]
    assert sources_of(server, source=two) == set(two)
    assert sources_of(server, source="a.pdf") == set()
    every = data_of(server.post("/search", json={"query": "river", "k": 1000}))
    best = data_of(server.post("/search", json={"query": "river", "k": 2, "source": two[1]}))
    assert best == [hit for hit in every if hit["source"] == two[1]][:2]


@pytest.mark.parametrize(
    "body", [{}, {"query": " "}, {"query": 1}, {"query": "a", "k": 0}, {"query": "a", "out": "/"}]
)
def test_bad_searches_get_400(server, body):
    assert failure_of(server.post("/search", json=body))[:2] == (400, "invalid_argument")


def test_search_follows_the_folder(model, tmp_path):
    pdfs, out = tmp_path / "pdfs", tmp_path / "out"
    write_pdf(pdfs / "a.pdf", "Old words.")
    octavo("ingest", pdfs, "-o", out, "--model", model)
    with Server("--index", out) as server:
        assert not data_of(server.get("/info"))["model"]["loaded"]
        assert sources_of(server, source=["a.pdf", "b.pdf"]) == {"a.pdf"}
        write_pdf(pdfs / "a.pdf", "Newer words.")
        write_pdf(pdfs / "b.pdf", "More words.")
        octavo("ingest", pdfs, "-o", out)
        hits = data_of(server.post("/search", json={"query": "a", "source": ["a.pdf", "b.pdf"]}))
        assert {hit["text"] for hit in hits} == {"Newer words.", "More words."}
        info = data_of(server.get("/info"))
        assert (info["model"]["dimension"], info["index"]["documents"]) == (64, 2)

        shutil.rmtree(out)
        octavo("ingest", pdfs, "-o", out, "--model", write_model(tmp_path / "other", seed=1))
        assert failure_of(server.post("/search", json={"query": "a"}))[:2] == (409, "mismatch")


def test_a_model_that_failed_to_load_is_tried_again(tmp_path):
    with Server("--model", tmp_path, HF_HUB_OFFLINE="1") as server:
        assert server.post("/v1/embeddings", json={"input": "a"}).status_code == 500
        write_model(tmp_path)
        assert server.post("/v1/embeddings", json={"input": "a"}).status_code == 200
        status, _, message = failure_of(server.post("/search", json={"query": "a"}))
        assert status == 404
        assert "--index" in message


def test_int8_is_served_but_not_beside_an_index_of_floats(model, index):
    with Server("--model", model, "--precision", "int8") as server:
        reply = server.post("/v1/embeddings", json={"input": "a river"}).json()
    wanted = Encoder(model, precision="int8").encode("a river")
    np.testing.assert_allclose(reply["data"][0]["embedding"], wanted, atol=1e-6)
    result = octavo("serve", "--port", 0, "--index", index, "--precision", "int8")
    assert result.returncode == 2
    assert "made with --precision float" in result.stderr
