"""What a release still needs from the system, read from its binaries."""

import re
import subprocess
from pathlib import Path


def describe_needs(files: list[Path]) -> str:
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    listing = subprocess.check_output(["objdump", "--private-headers", *binaries], text=True)
    libraries = set(re.findall(r"NEEDED +(\S+)", listing)) - {path.name for path in files}

    def newest(family: str) -> str:
        # Versions that are required have two digits before them, and those defined have none.
        versions: list[str] = re.findall(rf" \d\d {family}_([\d.]+)$", listing, re.MULTILINE)
        return max(versions, key=lambda version: [int(part) for part in version.split(".")])

    return (
        f"It needs glibc {newest('GLIBC')}, GLIBCXX_{newest('GLIBCXX')}, "
        f"and these libraries: {', '.join(sorted(libraries))}"
    )
