"""From what a PDF draws to the characters that a reader sees."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from parse.pdfs import Pdf, helvetica_widths, show, texts, warnings_of
from PIL import Image

SENTENCE = "The quick brown fox jumps with little effort."


@pytest.mark.parametrize(
    ("rotate", "turn", "x", "y"),
    [
        (0, "1 0 0 1", 150, 600),
        (90, "0 1 -1 0", 200, 150),
        (180, "-1 0 0 -1", 450, 200),
        (270, "0 -1 1 0", 400, 650),
    ],
)
def test_boxes_are_on_the_cropped_and_rotated_page(rotate, turn, x, y):
    entries = f"/Rotate {rotate}/CropBox[100 100 500 700]"
    document = Pdf().page(show("Upright", x, y, size=10, turn=turn), entries).parse()
    assert texts(document) == ["Upright"]
    assert document.blocks[0]["places"][0]["box"] == pytest.approx([50, 92, 82.2, 102], abs=0.3)
    assert document.pages[0]["width"] == (600 if rotate % 180 else 400)


@pytest.mark.parametrize("turn", ["0 1 -1 0", "-1 0 0 -1", "0 -1 1 0"])
def test_turned_text_reads_forwards(turn):
    assert texts(Pdf().page(show(SENTENCE, 300, 400, turn=turn)).parse()) == [SENTENCE]


def test_text_that_is_cropped_or_clipped_away_is_left_out():
    pdf = Pdf()
    drawing = pdf.form("X", show("inside", 10, 10) + show("outside", 10, 90), "/BBox[0 0 99 50]")
    clipped = "q 0 0 9 9 re W n " + show("clipped") + "Q "
    pdf.page(
        clipped + show("cropped", y=780) + "1 0 0 1 90 400 cm " + drawing, "/CropBox[0 0 612 700]"
    )
    assert texts(pdf.parse()) == ["inside"]


def test_overprinted_text_appears_once():
    content = "".join(show("Fill all", 72 + shift) for shift in (0, 0.3, 0.6))
    assert texts(Pdf().page(content).parse()) == ["Fill all"]


@pytest.mark.parametrize(
    ("meanings", "shown", "expected"),
    [
        ({"m": "\ufb03"}, "omce", "office"),
        ({"h": "ff"}, "oher", "offer"),
        ({"a": "\U0001d4b3"}, "xay", "x\U0001d4b3y"),
        ({"e": "e\u0301"}, "cafe", "café"),
        ({"a": "\u2f08", "b": "口"}, "ab", "人口"),
        ({"r": "\u2010"}, "xry", "x-y"),
        ({"a": "ם", "b": "ו", "d": "ל", "e": "ש"}, "x12 abde abde", "שלום שלום x12"),
        ({"a": "م", "b": "لا", "d": "س"}, "abd", "سلام"),
        ({"a": "\ufee1", "b": "\ufefc", "d": "\ufeb3"}, "abd", "سلام"),
        ({"a": "ط", "b": "\ufccb", "d": "ا"}, "abd", "الخط"),
    ],
)
def test_characters_come_as_one_would_type_them(meanings, shown, expected):
    pdf = Pdf()
    pdf.mapped_font("M", meanings)
    assert texts(pdf.page(show(shown, font="M")).parse()) == [expected]


@pytest.mark.parametrize("direction", ["L2R", "R2L"])
@pytest.mark.parametrize("brackets", ["()", ")("], ids=["by shape", "by meaning"])
def test_brackets_in_right_to_left_text(direction, brackets):
    pdf = Pdf()
    pdf.catalog = f"/ViewerPreferences<</Direction/{direction}>>"
    pdf.mapped_font(
        "M", dict(zip("abdeu[]", ["ם", "ו", "ל", "ש", "\U0001d4b3", *brackets], strict=True))
    )
    lines = ["abde [abde] abde", "abde [xyz] abde", "root f(x) + u."]
    pdf.page("".join(show(line, y=600 - 90 * row, font="M") for row, line in enumerate(lines)))
    assert texts(pdf.parse()) == ["שלום (שלום) שלום", "שלום (xyz) שלום", "root f(x) + \U0001d4b3."]


@pytest.mark.parametrize("direction", ["L2R", "R2L"])
def test_an_accent_in_replacement_text_stays_on_its_letter(direction):
    pdf = Pdf()
    pdf.catalog = f"/ViewerPreferences<</Direction/{direction}>>"
    replaced = "/Span<</ActualText<FEFF00650301>>>BDC (e) Tj EMC"
    pdf.page(f"BT /F 12 Tf 72 600 Td (an ) Tj {replaced} (tude) Tj ET")
    assert texts(pdf.parse()) == ["an étude"]


def test_vertical_columns_read_from_the_right():
    pdf = Pdf()
    pdf.mapped_font("M", dict(zip("abdegh", "春夏秋東西南", strict=True)))
    columns = {284: "egh", 300: "abd"}
    content = "".join(
        show(letter, x, 600 - 12 * row, "M")
        for x, letters in columns.items()
        for row, letter in enumerate(letters)
    )
    assert "".join(texts(pdf.page(content).parse())) == "春夏秋東西南"


def test_a_bitmap_font_with_no_map_is_read_by_its_codes():
    pdf = Pdf()
    pdf.type3_font("T", helvetica_widths("winter") | {12: 556}, unit=0.012)
    document = pdf.page(
        show("winter", font="T", size=1) + show("\fne", 120, font="T", size=1)
    ).parse()
    assert texts(document) == ["winter fine"]
    _, top, _, bottom = document.blocks[0]["places"][0]["box"]
    assert bottom - top == pytest.approx(12, abs=1.5)


def test_codes_whose_widths_do_not_fit_are_reported_as_unreadable():
    pdf = Pdf()
    pdf.type3_font("T", {code - 29: width for code, width in helvetica_widths("wiltmfe").items()})
    document = pdf.page(show("ZLOWPIH", font="T")).parse()
    assert texts(document) == ["\ufffd" * 7]
    assert warnings_of(document) == [(1, "unreadable_text")]


def test_tex_symbols_need_no_map():
    pdf = Pdf()
    pdf.type3_font("T", {0x58: 900, 0x5A: 600, 2: 420, 3: 1000}, name="CMEX10")
    assert texts(pdf.page(show("XZ\2\3", font="T")).parse()) == ["∑∫[\ufffd"]


def test_invisible_text_counts_only_over_a_picture_of_itself():
    pdf = Pdf()
    scan = pdf.image(Image.new("L", (8, 8), 200))
    pdf.page(scan + show("Scanned words.", state="3 Tr") + show("Stamp.", y=400))
    pdf.page(show("Hidden words.", y=500, state="3 Tr") + show("Plain words."))
    pdf.page(scan + show("Typed words.", y=300) + show("Tyqed vvords.", 73, 300, state="3 Tr"))
    words = " ".join(texts(pdf.parse())).split()
    assert words == ["Scanned", "words.", "Stamp.", "Plain", "words.", "Typed", "words."]


def test_white_text_counts_only_where_it_shows():
    pdf = Pdf()
    banner = "0 g 60 490 200 30 re f 1 g " + show("Banner.", y=500)
    pdf.page(show("Plain.") + banner + show("Hidden.", y=400))
    pdf.page("1 g " + show("Alone."))
    assert " ".join(texts(pdf.parse())).split() == ["Plain.", "Banner.", "Alone."]


def test_a_layer_that_is_switched_off_is_not_read():
    pdf = Pdf()
    on, off = (pdf.add(f"<</Type/OCG/Name({name})>>") for name in ("English", "French"))
    pdf.catalog = f"/OCProperties<</OCGs[{on} {off}]/D<</OFF[{off}]>>>>"
    resources = pdf.resources()[:-2] + f"/Properties<</On {on}/Off {off}>>>>"
    pdf.resources = lambda: resources
    pdf.page(f"/OC/Off BDC {show('Bonjour.')} EMC /OC/On BDC {show('Hello.')} EMC")
    assert texts(pdf.parse()) == ["Hello."]


def test_styles_and_links_become_spans():
    pdf = Pdf()
    link = pdf.add("<</Subtype/Link/Rect[71 596 92 610]/A<</S/URI/URI(https://example.org/a)>>>>")
    content = "BT 72 600 Td /F 12 Tf (See the ) Tj /B 12 Tf (bold ) Tj /I 12 Tf (slanted ) Tj "
    pdf.page(
        content + "/C 12 Tf (typed) Tj /F 12 Tf ( words in this line.) Tj ET", f"/Annots[{link}]"
    )
    expected = "[See](https://example.org/a) the **bold** *slanted* `typed` words in this line.\n"
    assert pdf.parse().to_markdown() == expected


@pytest.mark.parametrize(("length", "kept"), [(8000, True), (8001, False)])
def test_a_link_past_the_limit_is_left_out_and_its_text_is_not(length, kept):
    pdf, target = Pdf(), "https://example.org/".ljust(length, "a")
    link = pdf.add(f"<</Subtype/Link/Rect[71 596 200 610]/A<</S/URI/URI({target})>>>>")
    markdown = pdf.page(show("See it."), f"/Annots[{link}]").parse().to_markdown()
    assert markdown == (f"[See it.]({target})\n" if kept else "See it.\n")


def test_form_values_and_typed_notes_are_read():
    pdf = Pdf()
    kinds = [
        "/FT/Tx/V(Oslo harbour)",
        "/FT/Btn/V/Yes/AS/Yes",
        "/FT/Btn/V/Off/AS/Off",
        "/FT/Ch/Ff 131072/Opt[[(no)(Norway)][(se)(Sweden)]]/V(se)",
        "/FT/Tx/Ff 8192/V(secret)",
        "/FT/Tx/F 2/V(hidden)",
    ]
    fields = " ".join(
        pdf.add(
            f"<</Subtype/Widget/T(f{row})/Rect[72 {600 - 40 * row} 300 {614 - 40 * row}]{kind}>>"
        )
        for row, kind in enumerate(kinds)
    )
    note = pdf.add("<</Subtype/FreeText/Rect[72 200 300 240]/Contents(Call back)>>")
    pdf.catalog = f"/AcroForm<</Fields[{fields}]>>"
    document = pdf.page("", f"/Annots[{fields} {note}]").parse()
    words = " ".join(block.get("marker", "") + " " + block["text"] for block in document.blocks)
    assert words.split() == ["Oslo", "harbour", "☒", "☐", "Sweden", "Call", "back"]


def test_tags_reach_layout():
    pdf = Pdf()
    content = (
        f"/H1<</MCID 0>>BDC {show('Plain title')} EMC /P<</MCID 1>>BDC {show(SENTENCE, y=586)} EMC"
    )
    page = pdf.page(content, "/StructParents 0").pages[0]
    root = pdf.next_reference(2)
    kids = " ".join(
        pdf.add(f"<</Type/StructElem/S/{role}/P {root}/Pg {page}/K {index}>>")
        for index, role in enumerate(["H1", "P"])
    )
    pdf.add(f"<</Type/StructTreeRoot/K[{kids}]/ParentTree<</Nums[0[{kids}]]>>>>")
    pdf.catalog = f"/MarkInfo<</Marked true>>/StructTreeRoot {root}"
    assert pdf.parse().to_markdown() == f"# Plain title\n\n{SENTENCE}\n"


def test_an_outline_reaches_layout_even_if_it_loops():
    pdf = Pdf().page(show("Plain title") + show(SENTENCE, y=570) + show(SENTENCE, y=556))
    entry = pdf.add(f"<</Title(Plain title)/Dest[{pdf.pages[0]}/Fit]/Next {pdf.next_reference()}>>")
    pdf.catalog = f"/Outlines<</First {entry}>>"
    assert pdf.parse().blocks[0]["kind"] == "heading"


def test_lines_drawn_in_any_way_make_a_table():
    strokes = "72 540 200 60 re S 172 540 m 172 600 l S "
    fills = "72 580 200 0.5 re 72 560 200 0.5 re f "
    rows = [("Port", "Depth"), ("Oslo", "11"), ("Bergen", "14")]
    cells = "".join(
        show(text, 76 + 100 * column, 586 - 20 * row)
        for row, pair in enumerate(rows)
        for column, text in enumerate(pair)
    )
    markdown = Pdf().page(strokes + fills + cells).parse().to_markdown()
    assert markdown == "| Port | Depth |\n|---|---|\n| Oslo | 11 |\n| Bergen | 14 |\n"


WORDS = st.tuples(
    st.text("abcXYZ019éß$%,", min_size=1, max_size=9),
    st.sampled_from("FBIC"),
    st.sampled_from([6, 9, 10, 14]),
    st.sampled_from(["1 0 0 1"] * 5 + ["0 .2 -.2 0", ".2 .1 -.1 .2"]),
)
SHEETS = st.dictionaries(st.tuples(st.integers(0, 3), st.integers(0, 17)), WORDS, max_size=40)


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(SHEETS, min_size=1, max_size=3))
def test_every_visible_character_is_in_the_json_once(sheets):
    pdf, drawn = Pdf(), ""
    for sheet in sheets:
        pdf.page(
            "".join(
                show(text, 20 + 140 * x, 30 + 40 * y, *style)
                for (x, y), (text, *style) in sheet.items()
            )
        )
        drawn += "".join(text for text, *_ in sheet.values())
    found = ""
    for block in pdf.parse(split_tables=True).blocks:
        found += block.get("marker", "") + block["text"]
        found += "".join(cell["text"] for cell in block.get("cells", []))
    assert Counter("".join(found.split())) == Counter(drawn)
