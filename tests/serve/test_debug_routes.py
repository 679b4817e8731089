"""The routes behind the debugger's page."""

import re

from ingest.kit import octavo, prose, write_pdf
from parse.pdfs import numbered
from serve.kit import Server, data_of, failure_of


def ask(server, source, pages="1"):
    return server.post("/debug/source", json={"source": source, "pages": pages})


def test_the_page_has_no_data_and_may_run_only_its_own_script(server):
    page = server.get("/")
    policy = page.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    nonce = re.search(r"script-src 'nonce-(\w+)';", policy)[1]
    assert f'<script nonce="{nonce}">' in page.text
    assert 'id="data">null</script>' in page.text
    assert nonce not in server.get("/").text


def test_an_upload_is_shown_as_it_is_parsed(server):
    pdf, options = bytes(numbered(6)), {"page_range": "2-6"}
    data = data_of(server.send(pdf, options, route="/debug", name="<a>.pdf"))
    assert data["name"] == "<a>.pdf"
    assert data["document"] == data_of(server.send(pdf, options))
    assert [page["number"] for page in data["pages"]] == [2, 3, 4, 5, 6]
    assert all(page["image"].startswith("data:image/png;base64,iVBOR") for page in data["pages"])
    assert failure_of(server.send(b"no PDF", route="/debug"))[0] == 422


def test_a_hit_leads_to_its_page(server):
    hit = data_of(server.post("/search", json={"query": "planets"}))[0]
    data = data_of(ask(server, hit["source"], str(hit["pages"][0])))
    assert data["name"] == hit["source"]
    assert [page["number"] for page in data["pages"]] == hit["pages"][:1]
    for pages in ["", "x", "999"]:
        assert failure_of(ask(server, hit["source"], pages))[0] == 400


def test_only_the_files_that_were_ingested_are_read(model, tmp_path):
    kept, other = tmp_path / "kept.pdf", tmp_path / "other.pdf"
    write_pdf(kept, prose(1, lines=8))
    write_pdf(other, prose(2, lines=8))
    assert octavo("ingest", kept, "-o", tmp_path / "out", "--model", model).returncode == 0
    with Server("--index", tmp_path / "out") as server:
        assert data_of(ask(server, "kept.pdf"))
        for source in ["other.pdf", str(other), "../other.pdf", ""]:
            assert failure_of(ask(server, source))[:2] == (404, "not_found")
        kept.unlink()
        assert failure_of(ask(server, "kept.pdf"))[:2] == (404, "not_found")
        kept.symlink_to(other)
        assert failure_of(ask(server, "kept.pdf"))[:2] == (409, "mismatch")
    with Server() as server:
        assert "no index" in failure_of(ask(server, "kept.pdf"))[2]
