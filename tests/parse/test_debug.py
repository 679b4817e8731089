"""The files and the data of `octavo parse --debug`."""

import base64
import io
import json
import re
import subprocess

from ingest.kit import EXAMPLES, OCTAVO
from parse.pdfs import Pdf, numbered, show
from PIL import Image

REPORT = EXAMPLES / "planets-report.pdf"


def debug(folder, *arguments, pdf=None):
    command = [*OCTAVO, "parse", "--debug", *map(str, arguments)]
    result = subprocess.run(
        command, cwd=folder, input=pdf and bytes(pdf), capture_output=True, timeout=300
    )
    assert result.returncode == 0, result.stderr
    return result


def data_in(path):
    return json.loads(re.search(r'id="data">([^<]*)</script>', path.read_text())[1])


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def image_of(page):
    png = base64.b64decode(page["image"].removeprefix("data:image/png;base64,"))
    return Image.open(io.BytesIO(png)).convert("RGB")


def holds_middle(outer, inner):
    x, y = (inner[0] + inner[2]) / 2, (inner[1] + inner[3]) / 2
    return outer[0] <= x <= outer[2] and outer[1] <= y <= outer[3]


def test_the_data_is_the_document_with_its_markdown_reasons_and_lines(tmp_path):
    markdown = debug(tmp_path, REPORT).stdout.decode()
    data = data_in(tmp_path / "planets-report.debug.html")
    plain = subprocess.check_output([*OCTAVO, "parse", REPORT, "--format", "json"])
    assert data["document"] == json.loads(plain)
    assert data["name"] == REPORT.name
    parts = [block["markdown"] for block in data["blocks"]]
    assert [*filter(None, "\n".join(parts).split("\n"))] == [*filter(None, markdown.split("\n"))]

    lines = {page["number"]: page["lines"] for page in data["pages"]}
    for block, extra in zip(data["document"]["blocks"], data["blocks"], strict=True):
        assert extra["why"]
        if block["kind"] == "heading":
            assert re.search(rf" pt .*body text; level {block['level']} ", extra["why"])
        for place in block["places"] if block["kind"] != "figure" else []:
            assert any(holds_middle(place["box"], line) for line in lines[place["page"]])
    assert not any(page["ocr"] for page in data["pages"])


def test_the_images_show_the_page_and_only_the_file_has_its_regions(tmp_path):
    debug(tmp_path, "-", "--pages", "2-3", pdf=numbered(3))
    assert files_in(tmp_path) == {
        "stdin.debug.html",
        "stdin_debug/page-2.png",
        "stdin_debug/page-3.png",
    }
    data = data_in(tmp_path / "stdin.debug.html")
    plain = image_of(data["pages"][0])
    marked = Image.open(tmp_path / "stdin_debug/page-2.png").convert("RGB")
    scale = plain.height / data["document"]["pages"][0]["height"]
    x0, y0, x1, y1 = (round(scale * at) for at in data["document"]["blocks"][0]["places"][0]["box"])
    assert plain.crop((x0, y0, x1, y1)).convert("L").getextrema() == (0, 255)
    for edge in [(x0 - 1, y0 + 3), (x1, y0 + 3), (x0 + 3, y0 - 1), (x0 + 3, y1)]:
        assert marked.getpixel(edge) == (0, 102, 255) != plain.getpixel(edge)


def test_reasons_give_the_measurements_that_decided(tmp_path):
    debug(tmp_path, REPORT)
    blocks = data_in(tmp_path / "planets-report.debug.html")["blocks"]
    why = {block["markdown"].split("\n")[0][:25]: block["why"] for block in blocks}
    assert "11.5 pt bold against 10.5 pt body text; level 3" in why["### 3.1 Seasons"]
    assert why["| Planet | Distance (au) "].endswith("9 by 5 cells, with 1 header row")


def test_ocr_words_stand_where_the_text_is(tmp_path):
    debug(tmp_path, "-", "--ocr", "always", "--ocr-lang", "eng", pdf=numbered(1))
    page = data_in(tmp_path / "stdin.debug.html")["pages"][0]
    assert [word["text"] for word in page["ocr"]][:4] == ["This", "is", "the", "text"]
    assert all(holds_middle(page["lines"][0], word["box"]) for word in page["ocr"])


def test_text_and_names_stay_data(tmp_path):
    text = "</script><!--<script> /*JS*/ /*DATA*/"
    pdf = Pdf()
    pdf.page(show(text))
    (tmp_path / "<b>.pdf").write_bytes(bytes(pdf))
    debug(tmp_path, "<b>.pdf")
    data = data_in(tmp_path / "<b>.debug.html")
    assert (data["name"], data["document"]["blocks"][0]["text"]) == ("<b>.pdf", text)


def test_no_two_inputs_share_a_file(tmp_path):
    names = ["a.pdf", "a.PDF", "a.debug.pdf"]
    for name in names:
        (tmp_path / name).write_bytes(bytes(numbered(1)))
    debug(tmp_path, *names, "--format", "html", "-o", "out")
    assert len(files_in(tmp_path / "out")) == 3 * len(names)


def test_a_page_that_cannot_be_drawn_keeps_its_text(tmp_path):
    result = debug(tmp_path, "-", "--max-megapixels", "1", pdf=numbered(1))
    assert b"page 1: it could not be drawn" in result.stderr
    data = data_in(tmp_path / "stdin.debug.html")
    assert data["pages"][0]["image"] == ""
    assert data["blocks"][0]["markdown"] == "This is the text of sheet 1."
