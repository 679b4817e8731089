"""Draws the forward section of attention_gpu.py's JSON as an SVG.

python benchmarks/attention_gpu_chart.py results.json > docs/attention-hopper.svg
"""

import argparse
import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

COLOURS = {"Octavo": "#1f5fbf", "cuDNN": "#e69f00", "FA2": "#b0b0b0"}
WIDTH, HEIGHT, LEFT, BASE = 900, 340, 44, 290
PIXELS_PER_TFLOPS, BAR, CASE_GAP, PANEL_GAP = 0.28, 11, 8, 20


def text(x: float, y: float, words: object, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    size = f'width="{width:.0f}" height="{height:.0f}"'
    return f'<rect x="{x:.0f}" y="{y:.0f}" {size} fill="{colour}"/>'


def frame() -> Iterator[str]:
    yield box(0, 0, WIDTH, HEIGHT, "white")
    yield text(10, 24, "Forward attention in bfloat16, TFLOP/s", "start")
    for index, (name, colour) in enumerate(COLOURS.items()):
        yield box(620 + 90 * index, 14, BAR, BAR, colour)
        yield text(636 + 90 * index, 24, name, "start")
    for rate in range(0, 801, 200):
        y = BASE - rate * PIXELS_PER_TFLOPS
        yield box(LEFT, y, WIDTH - LEFT - 10, 1, "#dddddd")
        yield text(LEFT - 6, y + 4, rate, "end")


def bars(cases: dict[str, dict[str, float]]) -> Iterator[str]:
    """A panel for each dim and mask. A case's name ends in its length."""
    x = LEFT + CASE_GAP
    for panel, names in groupby(cases, lambda name: name.rpartition(" ")[0]):
        start = x
        for name in names:
            yield text(x + BAR * len(COLOURS) / 2, BASE + 16, name.split()[-1])
            for contender, colour in COLOURS.items():
                height = round(cases[name][contender] * PIXELS_PER_TFLOPS)
                yield box(x, BASE - height, BAR, height, colour)
                x += BAR
            x += CASE_GAP
        yield text((start + x - CASE_GAP) / 2, BASE + 36, panel)
        x += PANEL_GAP


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    rows = json.loads(parser.parse_args().results.read_text())["forward"]
    cases = {name: row for name, row in rows.items() if "Octavo" in row}
    attributes = f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {attributes}>'
    print(opening, *frame(), *bars(cases), "</svg>", sep="\n")


if __name__ == "__main__":
    main()
