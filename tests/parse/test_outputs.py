"""Markdown, HTML, JSON and images."""

import base64
import io
import json
import pickle
from pathlib import Path

import jsonschema
import lxml.html
import octavo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from parse.pdfs import Pdf, numbered, show, warnings_of
from PIL import Image

FIXTURE = (Path(__file__).parent / "fixtures/document-v1.json").read_text()
SCHEMA = json.loads((Path(__file__).parents[2] / "docs/document.schema.json").read_text())
COMMONMARK = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PLACE = {"page": 1, "box": [0, 0, 1, 1]}


def document_of(*blocks):
    blocks = [{"text": "", "places": [{**PLACE, "begin": 0}], **block} for block in blocks]
    return octavo.Document.from_json(json.dumps({**json.loads(FIXTURE), "blocks": blocks}))


def bodies(document):
    """What a browser makes of the Markdown, and of the HTML."""
    pages = f"<body>{COMMONMARK.render(document.to_markdown())}</body>", document.to_html()
    return [lxml.html.document_fromstring(page).body for page in pages]


def test_version_1_opens_whole():
    assert json.loads(octavo.Document.from_json(FIXTURE).to_json()) == json.loads(FIXTURE)


def test_the_schema_describes_the_json():
    jsonschema.validate(json.loads(FIXTURE), SCHEMA)
    pdf = numbered(2).page("")
    pdf.trailer = "/Info " + pdf.add("<</Title<FEFF00C5>/Author(Harbour office)>>")
    tree = json.loads(pdf.parse(password="unused").to_json())
    jsonschema.validate(tree, SCHEMA)
    assert tree["metadata"] == {"title": "Å", "author": "Harbour office"}
    assert tree["options"]["ocr"] == "never"
    assert "unused" not in json.dumps(tree)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("D:20240131093000+01'00'", "2024-01-31T09:30:00+01:00"),
        ("D:20240131093000Z00'00'", "2024-01-31T09:30:00Z"),
        ("202401", "2024-01"),
        ("2024-01-31", "2024-01-31"),
        ("last Monday", "last Monday"),
    ],
)
def test_dates_are_iso_8601(given, expected):
    pdf = numbered(1)
    pdf.trailer = "/Info " + pdf.add(f"<</CreationDate({given})>>")
    assert pdf.parse().metadata == {"created": expected}


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ('"version":1', '"version":2', "mismatch"),
        ('"end":44', '"end":440', "damaged"),
        ('"column":1,', '"column":-1,', "damaged"),
        ('"row":1,', '"row":2000000000,', "damaged"),
        ('"blocks":[', '"blocks":', "damaged"),
    ],
)
def test_other_json_is_refused(old, new, code):
    with pytest.raises(octavo.Error) as caught:
        octavo.Document.from_json(FIXTURE.replace(old, new))
    assert caught.value.code == code


@pytest.mark.parametrize("start", ['"spans":[', '"cells":[', '"places":[', '"warnings":['])
def test_deeply_nested_json_is_refused(start):
    nested = "[" * 200_000 + "]" * 200_000
    with pytest.raises(octavo.Error, match="damaged"):
        octavo.Document.from_json(FIXTURE.replace(start, f"{start}{nested},", 1))


def test_a_vast_table_of_one_cell_is_refused():
    cell = {"row": 9_999_999, "column": 9_999, "row_span": 1, "column_span": 1, "header": False}
    with pytest.raises(octavo.Error, match="more rows and columns than cells"):
        document_of({"kind": "table", "cells": [{**cell, "text": "x", **PLACE}]})


def test_markdown_of_every_kind_of_block():
    assert octavo.Document.from_json(FIXTURE).to_markdown(page_markers=True).split("\n\n") == [
        "<!-- page 1 -->",
        "# Tides",
        "- Heights 2",
        "Marée 🌊 **rises** *twice*, see `tide()` or the [chart](https://example.org/chart).",
        "<!-- page 2 -->",
        "1. Spring\n   - Full moon\n   - (b) New moon",
        "```\ntide(\n  port)\n```",
        "$$h = a \\cos t$$",
        "Table 1: Heights",
        '<table>\n<tr><th colspan="2">Metres</th></tr>\n<tr><td></td><td>4.2</td></tr>\n</table>',
        "![](tide%20table_images/page-2-figure-1.png)",
        "noon",
        "1 Above chart datum.",
        "<!-- page 3 -->\n",
    ]


def test_html_says_what_markdown_says():
    document = octavo.Document.from_json(FIXTURE)
    from_markdown, body = bodies(document)
    plain = from_markdown.text_content().replace("$", "").replace("\\", "")
    assert body.text_content().split() == plain.split()
    assert body.xpath("ol/li/ul/li/text()") == ["Full moon", "(b) New moon"]
    assert body.xpath("//title/text()") == ["Tides & <currents>"]


PIECES = [
    *'*_`~#|<>[]()!&\\-+=:;. \n"aé1',
    *[
        "<script>",
        "&amp;",
        "](",
        "]: ",
        "1. ",
        "```",
        "---",
        "<!--",
        "    ",
        "javascript:x",
        "word",
    ],
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)
STYLES = st.sampled_from(
    [{}, {}, {"bold": True}, {"italic": True}, {"code": True}, {"bold": True, "code": True}]
    + [{"link": link} for link in ('http://a.b/") <x>', "javascript:alert(1)", " JaVaScript:x")]
)
TAGS = {
    "paragraph": {"p"},
    "heading": {"h1"},
    "list_item": {"ul", "li"},
    "code": {"pre", "code"},
}


@settings(max_examples=600, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(list(TAGS)), st.lists(st.tuples(TEXTS, STYLES), min_size=1, max_size=4))
def test_text_stays_text(kind, runs):
    text, spans, allowed = "", [], {"body", *TAGS[kind]}
    for piece, style in runs:
        spans.append({"begin": len(text), "end": len(text + piece), **style})
        text += piece
        allowed |= {
            {"bold": "strong", "italic": "em", "code": "code", "link": "a"}[key] for key in style
        }
    for body in bodies(document_of({"kind": kind, "level": 1, "text": text, "spans": spans})):
        assert body.text_content().split() == text.split()
        assert {element.tag for element in body.iter()} <= allowed
        assert all(target.startswith("http://a.b/") for target in body.xpath("//@href"))


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(TEXTS, min_size=4, max_size=4), st.booleans())
def test_cells_stay_text(contents, all_headers):
    shape = {"row_span": 1, "column_span": 1, "header": all_headers, **PLACE}
    cells = [
        {"row": i // 2, "column": i % 2, "text": text, **shape} for i, text in enumerate(contents)
    ]
    for body in bodies(document_of({"kind": "table", "cells": cells})):
        found = [(cell.text or "").split() for cell in body.iter("td", "th")]
        assert found == [text.split() for text in contents]


@pytest.mark.parametrize("latex", ["<b>", "a$b", "[a](b)", "a\n\n# b", "`", "*a*"])
def test_latex_that_would_be_markup_gives_way_to_the_text(latex):
    block = {"kind": "paragraph", "text": "$5", "spans": [{"begin": 0, "end": 2, "latex": latex}]}
    assert document_of(block).to_markdown() == "\\$5\n"


def with_figure():
    pdf = Pdf()
    figure = pdf.image(Image.new("RGB", (4, 4), "red"), 100, 300, 200, 150)
    return pdf.page(show("Before the figure.") + figure)


def test_figures_are_saved_and_linked(tmp_path):
    document = pickle.loads(pickle.dumps(with_figure().parse(images=True)))
    document.save_images(tmp_path / "pictures", link_folder="pictures")
    assert "![](pictures/page-1-figure-1.png)" in document.to_markdown()
    picture = Image.open(tmp_path / document.blocks[1]["image_path"])
    assert (picture.size, picture.getpixel((200, 150))) == ((400, 300), (255, 0, 0))


def test_html_holds_its_figures():
    (source,) = lxml.html.fromstring(with_figure().parse(images=True).to_html()).xpath("//img/@src")
    png = base64.b64decode(source.removeprefix("data:image/png;base64,"), validate=True)
    assert Image.open(io.BytesIO(png)).getpixel((9, 9)) == (255, 0, 0)


def test_a_figure_past_the_pixel_limit_costs_only_its_image():
    pdf = Pdf()
    figure = pdf.image(Image.new("L", (4, 4)), 100, 900, 900, 900)
    document = pdf.page(show("Kept.") + figure, size=(2000, 2000)).parse(
        images=True, max_megapixels=1
    )
    assert warnings_of(document) == [(1, "image_limit")]
    assert document.to_markdown() == "Kept.\n"
