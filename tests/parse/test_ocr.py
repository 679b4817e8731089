"""Pages whose text must be read from pixels."""

import os
import subprocess
import sys

import octavo
import pypdfium2
import pytest
from parse.pdfs import Pdf, show, texts, warnings_of
from PIL import Image, ImageDraw, ImageFont

LINES = [
    "The harbour opens at six in the morning, and",
    "every boat must report to the office before it",
    "leaves the quay for the open water beyond it.",
]
SIZE = (360, 144)


def printed(lines, size=(1000, 400)):
    picture = Image.new("L", size, 255)
    font = ImageFont.truetype("DejaVuSans.ttf", 32)
    ImageDraw.Draw(picture).multiline_text((100, 120), "\n".join(lines), font=font, spacing=12)
    return picture


def scan_of(picture):
    pdf = Pdf()
    size = (picture.width * 0.36, picture.height * 0.36)
    return pdf.page(pdf.image(picture, 0, 0, *size), size=size)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270, 3, -94])
def test_a_scan_is_read_however_it_lies(degrees):
    picture = printed(LINES).rotate(degrees, Image.BICUBIC, expand=True, fillcolor=255)
    document = scan_of(picture).parse(ocr="auto")
    assert texts(document) == [" ".join(LINES)]
    assert (document.pages[0]["text_source"], document.warnings) == ("ocr", [])


def test_boxes_are_where_the_words_are():
    picture = printed(LINES).rotate(90, expand=True)
    ink = [0.36 * side for side in picture.point(lambda shade: shade < 128).getbbox()]
    (block,) = scan_of(picture).parse(ocr="auto").blocks
    assert block["places"][0]["box"] == pytest.approx(ink, abs=3)


@pytest.mark.parametrize(
    "lines",
    [
        ["Le bateau est dans le port et la mer", "est très agitée à côté de la forêt."],
        [
            "Порт открывается в шесть часов утра, и",
            "каждая лодка должна сообщить об этом",
            "дежурному перед выходом в открытое море.",
        ],
    ],
)
def test_the_language_is_found(lines):
    assert " ".join(texts(scan_of(printed(lines)).parse(ocr="auto"))) == " ".join(lines)


def test_a_scanned_table_goes_through_the_table_stage():
    rows = [("Port", "Depth"), ("Oslo", "115"), ("Bergen", "140")]
    content = "".join(
        f"{40 + 100 * x} {100 - 24 * y} 100 24 re S " for x in range(2) for y in range(3)
    )
    for y, row in enumerate(rows):
        content += "".join(show(text, 48 + 100 * x, 108 - 24 * y) for x, text in enumerate(row))
    original = Pdf().page(content, size=SIZE)
    picture = pypdfium2.PdfDocument(bytes(original))[0].render(scale=1 / 0.36).to_pil().convert("L")
    assert scan_of(picture).parse(ocr="auto").to_markdown() == original.parse().to_markdown()


def test_a_stamp_on_a_scan_is_kept_once():
    pdf = Pdf()
    scan = pdf.image(printed(LINES * 2, (1000, 500)), 0, 0, 360, 180)
    document = pdf.page(scan + show("Received 0O1l", 36, 155), size=(360, 180)).parse(ocr="auto")
    assert " ".join(texts(document)) == " ".join(["Received 0O1l", *LINES, *LINES])


def test_a_photograph_is_not_read():
    pdf = Pdf()
    pdf.page(pdf.image(Image.radial_gradient("L"), 72, 100, 400, 400) + show("A lamp."))
    document = pdf.parse(ocr="auto")
    assert (document.pages[0]["text_source"], document.to_markdown()) == ("layer", "A lamp.\n")


def test_a_garbled_layer_is_replaced():
    letters = sorted(set(LINES[0]) - {" "})
    pdf = Pdf()
    pdf.mapped_font("M", {letter: chr(33 + index) for index, letter in enumerate(letters)})
    pdf.page(show(LINES[0], 30, 70, "M"), size=SIZE)
    assert texts(pdf.parse(ocr="auto")) == [LINES[0]]
    assert warnings_of(pdf.parse(ocr="never")) == [(1, "unreadable_text")]


def test_a_word_with_an_unknown_letter_is_mended():
    pdf = Pdf()
    pdf.mapped_font("M", {"g": "\ufffd"})
    assert texts(pdf.page(show(LINES[0], 30, 70, "M"), size=SIZE).parse(ocr="auto")) == [LINES[0]]


def test_always_ignores_the_layer():
    pdf = Pdf()
    pdf.mapped_font("M", {"o": "a"})
    pdf.page(show(LINES[1], 30, 70, "M"), size=SIZE)
    assert texts(pdf.parse(ocr="auto")) == [LINES[1].replace("o", "a")]
    assert texts(pdf.parse(ocr="always")) == [LINES[1]]


def test_a_missing_language_names_its_package():
    with pytest.raises(octavo.Error, match="apt-get install tesseract-ocr-aze-cyrl"):
        scan_of(printed(LINES)).parse(ocr="auto", ocr_lang="eng+aze_cyrl")
    with pytest.raises(octavo.Error, match="such as deu"):
        scan_of(printed(LINES)).parse(ocr="auto", ocr_lang="de")


def test_a_scan_is_reported_when_ocr_cannot_run(tmp_path):
    program = "import octavo, sys; print(octavo.parse(sys.stdin.buffer).warnings)"
    result = subprocess.run(
        [sys.executable, "-c", program],
        input=bytes(scan_of(printed(LINES))),
        env={**os.environ, "TESSDATA_PREFIX": str(tmp_path)},
        capture_output=True,
        check=True,
    )
    assert b"apt-get install tesseract-ocr-eng" in result.stdout


def test_a_scan_past_the_pixel_limit_is_reported():
    pdf = Pdf()
    document = pdf.page(pdf.image(printed(LINES))).parse(ocr="auto", max_megapixels=1)
    assert "--max-megapixels" in document.warnings[0]["message"]
