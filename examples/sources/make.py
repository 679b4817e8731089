"""Typeset the example PDFs from the Markdown files beside this one.

    pip install reportlab markdown-it-py
    python examples/sources/make.py

Beyond plain Markdown, a quotation is the subtitle, a paragraph that starts with "Table 1:" or
"Figure 1:" is a caption, and a `chart` block of "label: value" lines is a bar chart.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from reportlab import platypus
from reportlab.graphics.charts.barcharts import VerticalBarChart
from reportlab.graphics.shapes import Drawing
from reportlab.lib import colors
from reportlab.lib.enums import TA_CENTER, TA_JUSTIFY, TA_LEFT, TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, Frame, PageTemplate, Paragraph

SOURCES = Path(__file__).parent
PAGE_WIDTH, PAGE_HEIGHT = A4
MARGIN = 64
GUTTER = 18
TITLE_HEIGHT = 76
TEXT_WIDTH = PAGE_WIDTH - 2 * MARGIN
TEXT_HEIGHT = PAGE_HEIGHT - 2 * MARGIN
INLINE_MARKUP = {
    "em": "<i>{}</i>",
    "strong": "<b>{}</b>",
    "code_inline": '<font face="Courier">{}</font>',
    "softbreak": " ",
}


@dataclass(frozen=True)
class Design:
    font: str
    bold: str
    size: float
    columns: int = 1
    grid: bool = False  # Otherwise tables have three horizontal rules.

    @property
    def column_width(self) -> float:
        return float(TEXT_WIDTH - GUTTER * (self.columns - 1)) / self.columns

    def style(self, scale: float = 1, *, bold: bool = False, **more: object) -> ParagraphStyle:
        size = self.size * scale
        font = self.bold if bold else self.font
        return ParagraphStyle("", fontName=font, fontSize=size, leading=1.3 * size, **more)


DESIGNS = {
    "summation-paper": Design("Times-Roman", "Times-Bold", 11, columns=2),
    "backup-manual": Design("Helvetica", "Helvetica-Bold", 10, grid=True),
    "planets-report": Design("Helvetica", "Helvetica-Bold", 10.5),
}


def markup(node: Node) -> str:
    inner = "".join(map(markup, node.children)) if node.children else escape(node.content)
    return INLINE_MARKUP.get(node.type, "{}").format(inner)


def heading(node: Node, design: Design) -> Flowable:
    scale, space = {"h2": (1.3, 14), "h3": (1.1, 9)}[node.tag]
    style = design.style(scale, bold=True, spaceBefore=space, spaceAfter=5, keepWithNext=True)
    return Paragraph(markup(node), style)


def paragraph(node: Node, design: Design) -> Flowable:
    text = markup(node)
    if caption := re.match(r"(Table|Figure) \d+:", text):
        style = design.style(0.9, spaceBefore=6, spaceAfter=6, keepWithNext=caption[1] == "Table")
    else:
        alignment = TA_JUSTIFY if design.columns > 1 else TA_LEFT
        style = design.style(spaceAfter=7, alignment=alignment, allowWidows=False)
    return Paragraph(text, style)


def list_items(node: Node, design: Design, depth: int = 1) -> Iterator[Flowable]:
    indent = 18 * depth
    style = design.style(
        leftIndent=indent, bulletIndent=indent - 14, bulletFontName=design.font, spaceAfter=4
    )
    for number, item in enumerate(node.children, 1):
        text, *sublists = item.children
        yield Paragraph(markup(text), style, f"{number}." if node.type == "ordered_list" else "•")
        for sublist in sublists:
            yield from list_items(sublist, design, depth + 1)


def table(node: Node, design: Design) -> Flowable:
    def cell(source: Node) -> Flowable:
        alignment = TA_RIGHT if source.attrs.get("style") == "text-align:right" else TA_LEFT
        style = design.style(0.82, bold=source.type == "th", alignment=alignment)
        return Paragraph(markup(source), style)

    rows = [list(map(cell, row.children)) for row in node.walk() if row.type == "tr"]
    grid = [
        ("GRID", (0, 0), (-1, -1), 0.5, colors.grey),
        ("BACKGROUND", (0, 0), (-1, 0), colors.gainsboro),
    ]
    rules = [
        ("LINEABOVE", (0, 0), (-1, 1), 0.6, colors.black),
        ("LINEBELOW", (0, -1), (-1, -1), 0.6, colors.black),
    ]
    style = [("VALIGN", (0, 0), (-1, -1), "TOP"), *(grid if design.grid else rules)]
    return platypus.Table(rows, style=style, spaceAfter=12, splitByRow=False)


def chart(node: Node, design: Design) -> Flowable:
    values = dict(line.split(": ") for line in node.content.splitlines())
    bars = VerticalBarChart()
    bars.x, bars.y, bars.width, bars.height = 20, 18, design.column_width - 24, 105
    bars.data = [[float(value) for value in values.values()]]
    bars.bars[0].fillColor = colors.steelblue
    bars.categoryAxis.categoryNames = list(values)
    bars.valueAxis.valueMin = 0
    for axis in bars.categoryAxis, bars.valueAxis:
        axis.labels.fontName, axis.labels.fontSize = design.font, 8
    return Drawing(design.column_width, 132, bars)


def code(node: Node) -> Flowable:
    style = ParagraphStyle("", fontName="Courier", fontSize=9, leftIndent=14, spaceAfter=9)
    return platypus.KeepTogether(platypus.Preformatted(node.content, style))


def flowables(node: Node, design: Design) -> Iterator[Flowable]:
    match node.type:
        case "heading":
            yield heading(node, design)
        case "paragraph":
            yield paragraph(node, design)
        case "bullet_list" | "ordered_list":
            yield from list_items(node, design)
            yield platypus.Spacer(0, 4)
        case "table":
            yield table(node, design)
        case "fence":
            yield chart(node, design) if node.info == "chart" else code(node)
        case _:
            raise ValueError(f"cannot typeset a {node.type}")


def page_templates(title: str, design: Design) -> list[PageTemplate]:
    def frame(left: float, bottom: float, width: float, height: float) -> Frame:
        return Frame(left, bottom, width, height, leftPadding=0, rightPadding=0)

    def columns(height: float) -> list[Frame]:
        width = design.column_width
        lefts = (MARGIN + column * (width + GUTTER) for column in range(design.columns))
        return [frame(left, MARGIN, width, height) for left in lefts]

    def draw_margins(canvas: Canvas, _document: object) -> None:
        canvas.setFont(design.font, 8.5)
        canvas.drawCentredString(PAGE_WIDTH / 2, 38, str(canvas.getPageNumber()))
        if canvas.getPageNumber() > 1:
            canvas.drawString(MARGIN, PAGE_HEIGHT - 42, title)

    below_title = TEXT_HEIGHT - TITLE_HEIGHT
    first = [frame(MARGIN, MARGIN + below_title, TEXT_WIDTH, TITLE_HEIGHT), *columns(below_title)]
    return [
        PageTemplate("first", first, draw_margins, autoNextPageTemplate="later"),
        PageTemplate("later", columns(TEXT_HEIGHT), draw_margins),
    ]


def typeset(name: str, design: Design) -> None:
    source = (SOURCES / f"{name}.md").read_text(encoding="utf-8")
    title, subtitle, *body = Node(MarkdownIt().enable("table").parse(source)).children
    alignment = TA_CENTER if design.columns > 1 else TA_LEFT
    story = [
        Paragraph(markup(title), design.style(2, bold=True, alignment=alignment, spaceAfter=6)),
        Paragraph(markup(subtitle), design.style(0.95, alignment=alignment)),
        platypus.FrameBreak(),
        *(flowable for node in body for flowable in flowables(node, design)),
    ]
    platypus.BaseDocTemplate(
        str(SOURCES.parent / f"{name}.pdf"),
        pagesize=A4,
        pageTemplates=page_templates(markup(title), design),
        title=markup(title),
        author="The Octavo project",
        subject="A sample document",
        invariant=True,  # No date or random id, so the same sources give the same bytes.
    ).build(story)


if __name__ == "__main__":
    for name, design in DESIGNS.items():
        typeset(name, design)
