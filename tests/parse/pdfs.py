"""Writes small PDFs operator by operator, so that a test can make exactly the oddity it needs."""

import zlib

import octavo
from reportlab.pdfbase.pdfmetrics import stringWidth

FONTS = {"F": "Helvetica", "B": "Helvetica-Bold", "I": "Times-Italic", "C": "Courier"}


class Pdf:
    def __init__(self):
        self.objects = [b"", b""]  # The catalog and the page tree.
        self.pages = []
        self.catalog = ""
        self.trailer = ""
        self.xobjects = {}
        self.fonts = {
            key: self.add(f"<</Type/Font/Subtype/Type1/BaseFont/{name}/Encoding/WinAnsiEncoding>>")
            for key, name in FONTS.items()
        }

    def add(self, body):
        self.objects.append(body if isinstance(body, bytes) else body.encode("latin-1"))
        return f"{len(self.objects)} 0 R"

    def next_reference(self, ahead=0):
        return f"{len(self.objects) + 1 + ahead} 0 R"

    def stream(self, data, entries=""):
        packed = zlib.compress(data if isinstance(data, bytes) else data.encode("latin-1"), 1)
        head = f"<<{entries}/Filter/FlateDecode/Length {len(packed)}>>stream\n"
        return self.add(head.encode() + packed + b"\nendstream")

    def resources(self):
        def names(references):
            return "".join(f"/{name} {reference}" for name, reference in references.items())

        return f"/Resources<</Font<<{names(self.fonts)}>>/XObject<<{names(self.xobjects)}>>>>"

    def form(self, name, content, entries="/BBox[0 0 612 792]"):
        self.xobjects[name] = self.stream(content, f"/Subtype/Form{entries}{self.resources()}")
        return f"/{name} Do "

    def image(self, picture, x=0, y=0, width=612, height=792):
        name = f"Im{len(self.xobjects)}"
        space = "DeviceGray" if picture.mode == "L" else "DeviceRGB"
        size = f"/Width {picture.width}/Height {picture.height}"
        self.xobjects[name] = self.stream(
            picture.tobytes(), f"/Subtype/Image{size}/ColorSpace/{space}/BitsPerComponent 8"
        )
        return f"q {width} 0 0 {height} {x} {y} cm /{name} Do Q "

    def mapped_font(self, key, meanings):
        """Helvetica whose letters a, b, c... claim to mean other things."""
        pairs = "".join(
            f"<{ord(letter):02x}> <{meaning.encode('utf-16-be').hex()}>\n"
            for letter, meaning in meanings.items()
        )
        cmap = self.stream(
            "begincmap 1 begincodespacerange <00> <ff> endcodespacerange\n"
            f"{len(meanings)} beginbfchar\n{pairs}endbfchar endcmap"
        )
        self.fonts[key] = self.add(
            f"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode {cmap}>>"
        )

    def type3_font(self, key, widths, name="", unit=0.001):
        """Black boxes with no Unicode map. `widths` gives each code's, in thousandths."""
        procedures = "".join(
            f"/g{code} "
            + self.stream(f"{width} 0 0 0 {width - 50} 700 d1 0 0 {width - 50} 700 re f")
            for code, width in widths.items()
        )
        differences = " ".join(f"{code}/g{code}" for code in widths)
        all_widths = " ".join(str(widths.get(code, 0)) for code in range(256))
        self.fonts[key] = self.add(
            f"<</Type/Font/Subtype/Type3/BaseFont/{name}/FontBBox[0 0 1000 700]"
            f"/FontMatrix[{unit} 0 0 {unit} 0 0]/CharProcs<<{procedures}>>"
            f"/Encoding<</Differences[{differences}]>>"
            f"/FirstChar 0/LastChar 255/Widths[{all_widths}]>>"
        )

    def page(self, content, entries="", size=(612, 792)):
        contents = self.stream(content)
        self.pages.append(
            self.add(
                f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {size[0]} {size[1]}]"
                f"/Contents {contents}{self.resources()}{entries}>>"
            )
        )
        return self

    def __bytes__(self):
        self.objects[0] = f"<</Type/Catalog/Pages 2 0 R{self.catalog}>>".encode()
        kids = " ".join(self.pages)
        self.objects[1] = f"<</Type/Pages/Count {len(self.pages)}/Kids[{kids}]>>".encode()
        out = bytearray(b"%PDF-1.7\n")
        table = f"xref\n0 {len(self.objects) + 1}\n0000000000 65535 f \n"
        for number, body in enumerate(self.objects, 1):
            table += f"{len(out):010} 00000 n \n"
            out += b"%d 0 obj\n%s\nendobj\n" % (number, body)
        trailer = f"trailer<</Size {len(self.objects) + 1}/Root 1 0 R{self.trailer}>>\n"
        return bytes(out) + f"{table}{trailer}startxref\n{len(out)}\n%%EOF\n".encode()

    def parse(self, **options):
        return octavo.parse(bytes(self), **{"ocr": "never", **options})


def show(text, x=72, y=600, font="F", size=12, turn="1 0 0 1", state=""):
    return (
        f"q BT {state} /{font} {size} Tf {turn} {x} {y} Tm <{text.encode('cp1252').hex()}> Tj ET Q "
    )


def helvetica_widths(text):
    return {ord(letter): round(stringWidth(letter, "Helvetica", 1000)) for letter in text}


def numbered(count):
    """Each page says something else, in a sentence of its own."""
    pdf = Pdf()
    for number in range(1, count + 1):
        pdf.page(show(f"This is the text of sheet {number}.", y=500 - number % 7 * 20))
    return pdf


def texts(document):
    return [block["text"] for block in document.blocks]


def warnings_of(document):
    return [(warning["page"], warning["code"]) for warning in document.warnings]
