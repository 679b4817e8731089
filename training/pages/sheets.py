"""Documents that are designed a page at a time: slides, brochures, forms, invoices and letters."""

from dataclasses import replace

from . import openings, words
from .exhibits import Exhibits
from .flowing import Body
from .labels import Block
from .model import Drawing, Node, Panel, Row, Run, Space, Wide, height_of
from .prose import capitalised
from .writer import Writer


class Sheets:
    def __init__(self, writer: Writer) -> None:
        self.dice = writer.dice
        self.writer = writer
        self.theme = writer.theme
        self.prose = writer.prose
        self.exhibits = Exhibits(writer)
        self.width = writer.theme.sheet.text_width

    def excerpt(self) -> list[Body]:
        pages = {
            "slides": self._slide,
            "brochure": self._brochure,
            "form": self._form,
            "invoice": self._invoice,
            "letter": self._letter,
        }
        return [pages[self.theme.genre]() for _ in range(2 if self.theme.genre == "slides" else 1)]

    def whole(self) -> list[Body]:
        return [page for _ in range(self.dice.randint(2, 4)) for page in self.excerpt()]

    def _row(self, columns: list[list[Node]], gutter: float = 20) -> Row:
        width = (self.width - gutter * (len(columns) - 1)) / len(columns)
        return Row(columns, [width] * len(columns), gutter, self.theme.body.size)

    def _picture(self, width: float, height: float) -> Drawing:
        return Drawing(self.writer.document.add_block(Block("figure")), width, height, "left", True)

    def _cards(self) -> Row:
        """Columns that each have a head, or a large number, over a little text."""
        dice, writer, theme = self.dice, self.writer, self.theme
        count = dice.randint(2, 4 if self.width > 600 else 3)
        size = round(min(theme.body.size, self.width / count / 16), 1)
        text = replace(theme.plain, size=size, align=dice.pick("left", "left", "center"), after=4)
        head = theme.heading_look(dice.uniform(1, 1.5) * size / theme.body.size, 1)
        head = replace(head, align=text.align, before=4, after=size / 2, left=0)
        pictured, listed, figures = dice.chance(0.3), dice.chance(0.3), dice.chance(0.15)
        named = dice.chance(0.5)
        box = writer.boxed([]) if dice.chance(0.4) else Panel([])
        columns: list[list[Node]] = []
        for _ in range(count):
            nodes: list[Node] = []
            if pictured:
                nodes.append(replace(self._picture(3 * size, 3 * size), align=text.align))
            if figures:
                number = dice.pick("{}%", "${}m", "{},000", "{}+", "{}x", "0.{}").format(
                    dice.randint(2, 99)
                )
                nodes.append(
                    writer.put("text", replace(head, size=2.4 * size), number, "statistic")
                )
            if not figures or named:
                nodes.append(
                    writer.put("heading", head, self.prose.name(dice.pick(1, 1, 2)), "card", 2)
                )
            if listed and not figures:
                nodes += writer.items(replace(text, align="left"), 3)
            else:
                nodes.append(writer.put("text", text, capitalised(self.prose.clause()), "card"))
            columns.append([replace(box, nodes=nodes)])
        return self._row(columns)

    def _steps(self) -> list[Node]:
        """Rows of an icon, and a head over its text."""
        writer, side = self.writer, self.dice.uniform(28, 60)
        nodes: list[Node] = []
        for _ in range(self.dice.randint(2, 4)):
            text: list[Node] = [writer.heading(2), writer.short_paragraph(self.theme.plain, 1)]
            widths = [side, self.width - side - 14]
            nodes.append(Row([[self._picture(side, side)], text], widths, 14, 12))
        return nodes

    def _slide(self) -> Body:
        dice, writer, theme = self.dice, self.writer, self.theme
        height, half = theme.sheet.text_height, self.width / 2 - 10
        if dice.chance(0.07):
            return [Space(height / 5), *openings.title_block(writer, self.width)]
        body: Body = []
        if dice.chance(0.3):
            kicker = replace(theme.small, colour=theme.accent, weight=dice.pick(400, 700), after=4)
            body.append(writer.put("running_head", kicker, self.prose.name(1), "kicker"))
        if dice.chance(0.94):
            text = self.prose.sentence().removesuffix(".") if dice.chance(0.4) else ""
            title = writer.heading(1, text)
            title.look = replace(title.look, before=0)
            while (
                height_of(title, self.width) > height / 5
                and title.look.size > theme.body.size * 1.3
            ):
                title.look = replace(title.look, size=round(title.look.size * 0.9, 1))
            body += [title, Space(dice.uniform(4, 20))]
        match dice.weighted({"list": 4, "cards": 4, "two": 3, "figure": 2, "table": 2, "mix": 3}):
            case "list":
                body += writer.items(most=4)
            case "cards":
                body.append(self._cards())
            case "two":
                columns: list[list[Node]] = [
                    [writer.heading(2, self.prose.name(1)), *writer.items(most=3)]
                    if dice.chance(0.6)
                    else [
                        writer.heading(2, self.prose.name(1)),
                        self.exhibits.bare_figure(half, height / 2),
                    ]
                    for _ in range(2)
                ]
                body.append(self._row(columns))
            case "figure":
                body.append(self.exhibits.figure(self.width))
            case "table":
                body.append(self.exhibits.bare_table(self.width))
            case _:
                figure = self.exhibits.bare_figure(half, height * 0.6)
                body.append(self._row(dice.sample([writer.items(most=3), [figure]], 2)))
        return body

    def _brochure(self) -> Body:
        dice, writer, sheet = self.dice, self.writer, self.theme.sheet
        top = openings.title_block(writer, self.width) if dice.chance(0.6) else []
        body: Body = [Wide(top)] if top else []
        room = (0.8 * sheet.text_height - height_of(Wide(top), self.width)) * sheet.columns
        while room > 0:
            nodes: list[Node]
            match dice.weighted(
                {
                    "section": 5,
                    "cards": 2,
                    "steps": 1.5,
                    "picture": 1.5,
                    "other": 1.4,
                    "box": 1,
                    "lists": 1.5,
                }
            ):
                case "cards" if sheet.columns == 1:
                    nodes = [self._cards()]
                case "steps" if sheet.columns == 1:
                    nodes = self._steps()
                case "picture":
                    nodes = [self.exhibits.figure(sheet.column_width)]
                case "other":
                    nodes = dice.pick(writer.quotation, self._contact)()
                case "lists":
                    nodes = writer.headed_lists()
                case "box":
                    nodes = [writer.sidebar()]
                case _:
                    nodes = [writer.heading(dice.pick(1, 2, 2))]
                    nodes += (
                        writer.items()
                        if dice.chance(0.4)
                        else [writer.short_paragraph(self.theme.body)]
                    )
            body += nodes
            room -= height_of(Wide(nodes), sheet.column_width)
        if dice.chance(0.35):
            body.append(self._appeal())
        return body

    def _appeal(self) -> Node:
        """The closing words, as loud as a heading but with nothing under them."""
        dice, prose = self.dice, self.prose
        look = self.theme.heading_look(dice.uniform(1, 1.6), 1)
        text = dice.pick(prose.command() + "!", prose.question(), "Find out more")
        text += dice.pick(f"\n{prose.link()}", f" Call {dice.randint(200, 999)} 555 0100", "")
        look = replace(look, align=dice.pick("center", "left"), before=18, keep_with_next=False)
        return self.writer.put("text", look, text, "appeal")

    def _contact(self) -> list[Node]:
        look = replace(self.theme.plain, after=0, before=10)
        name = replace(look, weight=self.dice.pick(400, 700))
        return [
            self.writer.put("text", name, self.prose.organisation(), "address"),
            self.writer.put(
                "text", replace(look, before=0, after=10), self.prose.address(), "address"
            ),
        ]

    def _form(self) -> Body:
        dice, writer, theme = self.dice, self.writer, self.theme
        label = replace(
            theme.plain,
            weight=dice.pick(400, 700),
            capitals=dice.chance(0.15),
            after=dice.uniform(4, 12),
        )
        blank = dice.pick("_", "_", ".", "")

        def field(length: int) -> list[Node]:
            name = dice.choice(words.FIELDS)
            if blank:
                return [writer.put("text", label, f"{name}: {blank * length}", "form")]
            box = Panel([Space(10)], border=0x777777, padding=2, space=2)
            return [writer.put("text", replace(label, after=2), name, "form"), box]

        title = openings.title_look(writer, 1.3, 2)
        body: Body = [writer.put("title", title, self.prose.name(2) + " form", level=1)]
        while sum(height_of(node, self.width) for node in body) < 0.7 * theme.sheet.text_height:
            body.append(writer.heading(dice.pick(1, 2)))
            if dice.chance(0.4):
                body.append(writer.short_paragraph(theme.plain, 1))
            for index in range(dice.randint(2, 4)):
                match dice.pick("one", "two", "two", "choice"):
                    case "one":
                        body += field(40)
                    case "two":
                        body.append(self._row([field(14), field(14)]))
                    case _:
                        question = f"{index + 1}. {self.prose.question()}"
                        options = "\xa0\xa0\xa0\xa0".join(
                            f"☐ {self.prose.noun()}" for _ in range(3)
                        )
                        body.append(writer.put("list", label, question, "form", 1))
                        body.append(writer.put("text", theme.plain, options, "form"))
        return body

    def _invoice(self) -> Body:
        dice, writer, theme = self.dice, self.writer, self.theme
        name = dice.pick("Invoice", "Receipt", "Purchase Order", "Statement", "Quotation")
        title = writer.put("title", openings.title_look(writer, 1.5, 3), name, level=1)
        total = replace(theme.plain, align="right", weight=700, before=8)
        return [
            self._row(dice.sample([[title], self._contact()], 2)),
            self._row([self._contact(), writer.fields()]),
            self.exhibits.bare_table(self.width),
            writer.put("text", total, f"Total due: ${dice.uniform(10, 9000):,.2f}", "total"),
            writer.heading(2, dice.pick("Payment terms", "Notes", "Bank details"), numbered=False),
            writer.short_paragraph(theme.plain),
        ]

    def _letter(self) -> Body:
        dice, writer, prose = self.dice, self.writer, self.prose
        plain = replace(self.theme.plain, after=self.theme.body.size)
        closing = [Run("Yours sincerely,\n"), Run(prose.person(), bold=dice.chance(0.5))]
        return [
            *self._contact(),
            writer.put(
                "text", replace(plain, align=dice.pick("left", "right")), prose.date(), "date"
            ),
            *(writer.fields() if dice.chance(0.4) else self._contact()),
            writer.put("text", replace(plain, before=12), f"Dear {prose.person()},", "greeting"),
            *(writer.short_paragraph(plain, 4) for _ in range(dice.randint(2, 4))),
            writer.put("text", plain, closing, "signature"),
        ]
