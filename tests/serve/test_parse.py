import base64
import io
import json

import httpx
import pytest
from ingest.kit import EXAMPLES, octavo, write_pdf
from parse.pdfs import Pdf, numbered, show
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from serve.kit import ONE_PAGE, STREAM, data_of, failure_of

REPORT = EXAMPLES / "planets-report.pdf"
FIVE_PAGES = bytes(numbered(5))


def pages_of(response):
    return [page["number"] for page in data_of(response)["pages"]]


def test_answers_are_the_command_lines(server):
    pdf = REPORT.read_bytes()
    expected = json.loads(octavo("parse", REPORT, "--format", "json").stdout)
    assert data_of(server.send(pdf)) == expected
    assert data_of(server.post("/parse", content=pdf)) == expected
    assert data_of(server.post("/parse", content=iter([pdf[:99], pdf[99:]]))) == expected
    for media_type, flag in [("text/markdown", "md"), ("text/html", "html")]:
        response = server.send(pdf, {"page_markers": True}, headers={"Accept": media_type})
        assert response.headers["Content-Type"] == f"{media_type}; charset=utf-8"
        assert response.text == octavo("parse", REPORT, "--format", flag, "--page-markers").stdout


@pytest.mark.parametrize(
    ("accept", "chosen"),
    [
        ("*/*", "application/json"),
        ("image/png", "application/json"),
        ("Text/Markdown; charset=utf-8, */*", "text/markdown"),
        ("text/markdown;q=0.5, text/html;q=0.9", "text/html"),
        ("text/*, text/markdown;q=0", "text/html"),
    ],
)
def test_accept_chooses_the_form(server, accept, chosen):
    response = server.send(ONE_PAGE, headers={"Accept": accept})
    assert response.headers["Content-Type"].startswith(chosen)


def test_options_come_from_the_form_or_the_query(server):
    assert pages_of(server.send(FIVE_PAGES, {"page_range": "2-3", "_save_images": True})) == [2, 3]
    assert pages_of(server.send(FIVE_PAGES, {"pages": 4, "password": None})) == [4]
    assert pages_of(server.send(FIVE_PAGES, '\ufeff{"page_range": "5"}\r\n')) == [5]
    assert pages_of(server.send(FIVE_PAGES, "")) == [1, 2, 3, 4, 5]
    assert pages_of(server.post("/parse?page_range=1,4-", content=FIVE_PAGES)) == [1, 4, 5]
    assert pages_of(server.send(FIVE_PAGES, {"pages": "2"}, params={"page_range": "1"})) == [2]
    options = data_of(server.send(ONE_PAGE, {"split_tables": True, "ocr-lang": "deu"}))["options"]
    assert (options["split-tables"], options["ocr-lang"]) == ("true", "deu")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("{'page_range': 1}", "byte 2"),
        ("[" * 5000, "not a JSON object"),
        ({"page_range": "3-1"}, "not a list of pages"),
        ({"page_range": "9"}, "the last is 1"),
        ({"page_range": [1]}, "page_range"),
        ({"ocr": "sometimes"}, "auto|always|never"),
        ({"ocr_lang": "../eng"}, "ocr-lang"),
        ({"ocr": "always", "ocr_lang": "nosuch"}, "nosuch"),
        ({"model": "other/model"}, 'no option named "model"'),
        ({"output": "folder"}, 'no option named "output"'),
        ({"page_timeout": 121}, "above the server's 120"),
        ({"password": "x" * 70_000}, "longer than"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_options_get_400(server, options, named):
    status, _, message = failure_of(server.send(ONE_PAGE, options))
    assert status == 400
    assert named in message


def test_bad_forms_get_400(server):
    whole = httpx.Request("POST", server.url, files={"file": ("a.pdf", ONE_PAGE)})
    form_type = {"Content-Type": whole.headers["Content-Type"]}
    for request, named in [
        ({}, "no PDF"),
        ({"files": {"document": ONE_PAGE}}, 'no field named "file"'),
        ({"files": [("file", ONE_PAGE), ("file", ONE_PAGE)]}, "two fields"),
        ({"content": whole.read().replace(b'"file"', b"file"), "headers": form_type}, "quotes"),
        ({"content": whole.read()[:-200], "headers": form_type}, "cut short"),
        ({"content": ONE_PAGE, "headers": {"Content-Type": "multipart/form-data"}}, "malformed"),
    ]:
        status, code, message = failure_of(server.post("/parse", **request))
        assert (status, code) == (400, "invalid_argument")
        assert named in message


@pytest.mark.parametrize("headers", [{}, STREAM])
def test_bad_pdfs_get_422_with_the_cause(server, tmp_path, headers):
    encryption = StandardEncryption("sesame", strength=128)
    locked = write_pdf(tmp_path / "a.pdf", "Inside.", encrypt=encryption).read_bytes()
    for pdf, options, expected, named in [
        (b"<html>Not found</html>", None, "damaged", "not a PDF"),
        (b"", None, "damaged", "empty"),
        (locked, None, "password_required", "password"),
        (locked, {"password": "barley"}, "password_required", "password"),
        (FIVE_PAGES, {"max_pages": 4}, "limit_exceeded", "limit of 4"),
    ]:
        status, code, message = failure_of(server.send(pdf, options, headers=headers))
        assert (status, code) == (422, expected)
        assert named in message
    assert "Inside." in server.send(locked, {"password": "sesame"}, headers=headers).text


def test_stream_gives_each_page_and_then_the_document(server):
    pdf = bytes(numbered(30))
    *pages, last = map(json.loads, server.send(pdf, headers=STREAM).text.splitlines())
    assert last == server.send(pdf).json()
    assert all(line["partial"] for line in pages)
    texts = {
        line["data"]["pages"][0]["number"]: line["data"]["blocks"][0]["text"] for line in pages
    }
    assert len(pages) == 30
    assert texts == {n: f"This is the text of sheet {n}." for n in range(1, 31)}


def test_a_failure_within_a_stream_is_its_last_line(server):
    pdf = Pdf().page("")  # A blank page needs no OCR, so it is out before the language is missed.
    response = server.send(
        bytes(pdf.page(show("Words."))), {"ocr": "always", "ocr_lang": "nosuch"}, headers=STREAM
    )
    first, last = map(json.loads, response.text.splitlines())
    assert (first["partial"], last["success"], last["code"]) == (True, False, "not_found")


def test_figures_travel_within_the_answer(server):
    pdf = Pdf()
    pdf = bytes(pdf.page(show("Words.") + pdf.image(Image.linear_gradient("L"), 72, 200, 200, 200)))
    options = {"images": True, "ocr": "never"}
    (url,) = [
        b["image_path"] for b in data_of(server.send(pdf, options))["blocks"] if "image_path" in b
    ]
    png = base64.b64decode(url.removeprefix("data:image/png;base64,"), validate=True)
    assert Image.open(io.BytesIO(png)).size == (400, 400)
    assert f"![]({url})" in server.send(pdf, options, headers={"Accept": "text/markdown"}).text


def test_markdown_tells_of_warnings_in_a_header(server):
    response = server.send(ONE_PAGE, {"page_range": "1-2"}, headers={"Accept": "text/markdown"})
    assert response.headers["Octavo-Warnings"] == "1"


def test_a_pdfs_text_stays_text_in_html(server):
    pdf = bytes(Pdf().page(show("<script>alert(1)</script>")))
    response = server.send(pdf, name="<b>.pdf", headers={"Accept": "text/html"})
    assert "&lt;script&gt;" in response.text
    assert "<script" not in response.text
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
