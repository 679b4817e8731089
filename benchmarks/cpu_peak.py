"""The processor's peak rates, from the program that -DOCTAVO_BENCHMARKS=ON builds."""

import argparse
import json
import subprocess
import time
from pathlib import Path

SETTLING_SECONDS = 5  # On a shared machine, one measurement can be a third too low.


def add_peak_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--peak",
        type=Path,
        metavar="PROGRAM",
        help="the path of cpu_peak: also give shares of the peak",
    )


class Peak:
    """Operations a second by number type: the best so far, so call `measure` between timings."""

    def __init__(self, program: Path, threads: int) -> None:
        self._command = [str(program.absolute()), str(threads)]
        self.instruction_set = ""
        self.rates: dict[str, float] = {}
        settled = time.monotonic() + SETTLING_SECONDS
        while time.monotonic() < settled:
            self.measure()

    def measure(self) -> None:
        report = json.loads(subprocess.check_output(self._command))
        self.instruction_set = report.pop("instruction set")
        for name, billions in report.items():
            self.rates[name] = max(self.rates.get(name, 0), billions * 1e9)

    def __str__(self) -> str:
        rates = ", ".join(f"{name} {rate / 1e9:,.0f}" for name, rate in self.rates.items())
        return f"Peak with {self.instruction_set}, in 10⁹ operations a second: {rates}"
