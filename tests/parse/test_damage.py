"""A damaged file gives what can be read, and says so."""

import io
import random

import octavo
import pytest
from parse.pdfs import Pdf, numbered, show, texts, warnings_of
from reportlab.pdfgen.canvas import Canvas

GOOD = bytes(numbered(3))
SHEETS = [f"This is the text of sheet {number}." for number in (1, 2, 3)]


def test_a_wrong_index_and_a_missing_page():
    pdf = numbered(3)
    pdf.pages[1] = "999 0 R"
    document = octavo.parse(bytes(pdf).replace(b"startxref\n", b"startxref\n9"))
    assert texts(document) == [SHEETS[0], SHEETS[2]]
    assert warnings_of(document) == [(0, "file_damaged"), (2, "page_damaged")]


def test_a_cut_file_keeps_its_page_numbers():
    document = octavo.parse(GOOD[: GOOD.rindex(b">>stream") + 20])
    assert texts(document) == SHEETS[:2]
    assert warnings_of(document) == [(0, "file_truncated"), (3, "page_damaged")]
    assert "truncated" in document.warnings[0]["message"]


def test_padding_after_the_end_is_no_truncation():
    document = octavo.parse(GOOD + b"<p>A server's footer</p>" * 500)
    assert texts(document) == SHEETS
    assert (0, "file_truncated") not in warnings_of(document)


def test_pages_are_found_without_their_tree():
    cut = GOOD[: GOOD.index(b"xref")].replace(b"/Catalog", b"/Lost").replace(b"/Kids", b"/Lost")
    document = octavo.parse(cut)
    assert (texts(document), warnings_of(document)) == (SHEETS, [(0, "file_truncated")])


def test_pages_are_found_in_object_streams():
    pdf = Pdf()
    bodies = [f"<</Type/Page/Contents {pdf.stream(show(SHEETS[0]))}{pdf.resources()}>>", "null"]
    index = f"90 0 91 {len(bodies[0])} "
    pdf.stream(index + "".join(bodies), f"/Type/ObjStm/N 2/First {len(index)}")
    assert texts(octavo.parse(bytes(pdf).partition(b"xref")[0])) == SHEETS[:1]


def test_a_page_whose_fonts_are_lost_gives_no_garbage():
    pdf = numbered(1).page("BT /Lost 12 Tf 72 600 Td <002b0048004f004f0052> Tj ET")
    document = octavo.parse(bytes(pdf).partition(b"xref")[0])
    assert texts(document) == SHEETS[:1]
    assert warnings_of(document) == [(0, "file_truncated"), (2, "page_damaged")]


def test_corrupt_contents_do_not_pass_for_a_blank_page():
    start = GOOD.rindex(b">>stream\n") + 9
    document = octavo.parse(GOOD[:start] + b"??" + GOOD[start + 2 :])
    assert (texts(document), warnings_of(document)) == (SHEETS[:2], [(3, "page_damaged")])


def test_contents_that_are_corrupt_in_part_are_reported():
    out = io.BytesIO()
    canvas = Canvas(out)
    for line in range(50):
        canvas.drawString(72, 750 - 14 * line, f"Line {line**3} of a long page.")
    canvas.save()
    whole = out.getvalue()
    assert octavo.parse(whole).warnings == []
    end = whole.index(b"~>")
    document = octavo.parse(whole[: end - 60] + b"5" * 20 + whole[end - 40 :], ocr="never")
    assert "Line 8 of" in document.to_markdown()
    assert warnings_of(document) == [(1, "page_corrupt")]


@pytest.mark.parametrize("cut", [False, True])
def test_scrambled_files_never_cost_the_caller(cut):
    chance = random.Random(1)
    outcomes = set()
    for _ in range(150):
        data = bytearray(GOOD[: chance.randrange(1, len(GOOD))] if cut else GOOD)
        for _ in range(chance.randint(1, 30)):
            data[chance.randrange(len(data))] = chance.choice(b"0123456789-./<>[] e")
        try:
            outcomes.add(type(octavo.parse(data, ocr="never").to_markdown()))
        except octavo.Error as error:
            outcomes.add(error.code)
    assert outcomes == {str, "damaged"}
