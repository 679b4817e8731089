"""Small PDFs, the command, and an ingest folder as other tools read it."""

import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

OCTAVO = [sys.executable, "-m", "octavo"]
EXAMPLES = Path(__file__).parents[2] / "examples"
DOCUMENTS = 200  # In the `corpus` fixture: enough for a run to be stopped midway.
WORDS = ["river", "stone", "maple", "harbor", "signal", "copper", "window", "garden", "engine"]


def write_pdf(path, *pages, picture=False, **canvas_options):
    """Each page is its text, with a line feed between lines."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        canvas = Canvas(file, invariant=True, **canvas_options)
        for page in pages:
            for number, line in enumerate(page.splitlines()):
                canvas.drawString(72, 700 - 14 * number, line)
            if picture and not page:
                canvas.drawInlineImage(Image.linear_gradient("L"), 0, 0, 595, 842)
            canvas.showPage()
        canvas.save()
    return path


def prose(seed, lines=30):
    generator = random.Random(seed)
    return "\n".join(
        " ".join(generator.choices(WORDS, k=11)).capitalize() + "." for _ in range(lines)
    )


def octavo(*arguments, **options):
    command = [*OCTAVO, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def stored(out):
    """Each chunk and its vector by id, from every file in the folder and not by the manifest."""
    names = sorted(path.stem for path in (out / "chunks").iterdir())
    assert names == sorted(path.stem for path in (out / "vectors").iterdir())
    rows = {}
    for name in names:
        lines = (out / "chunks" / f"{name}.jsonl").read_bytes().splitlines()
        vectors = np.load(out / "vectors" / f"{name}.npy")
        assert vectors.dtype == np.float32
        for chunk, vector in zip(map(json.loads, lines), vectors, strict=True):
            assert chunk["id"] not in rows
            rows[chunk["id"]] = chunk, vector
    return rows


def assert_same_rows(out, expected):
    rows = stored(out)
    assert rows.keys() == expected.keys()
    assert all(rows[key][0] == expected[key][0] for key in rows)
    np.testing.assert_allclose(
        *([some[key][1] for key in rows] for some in (rows, expected)), atol=2e-3
    )
    assert not (out / ".incoming").exists()


def documents_done(out):
    manifest = out / "manifest.json"
    return json.loads(manifest.read_text())["totals"]["documents"] if manifest.exists() else 0


def texts_by_source(out):
    texts = {}
    for chunk, _ in stored(out).values():
        texts[chunk["source"]] = texts.get(chunk["source"], "") + chunk["text"]
    return texts


def file_times(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}
