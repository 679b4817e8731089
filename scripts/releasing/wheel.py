"""Puts into a wheel what it would otherwise need from the system."""

import shutil
import subprocess
import sys
from pathlib import Path

NATIVE = "octavo/_native"
GRAFTED = "octavo.libs"  # Where auditwheel puts libraries.

LOADED_WHEN_USED = ["libcrypto.so.3", "libcurl.so.4", "libmicrohttpd.so.12", "libtesseract.so.5"]
OCR_LANGUAGES = ["eng", "osd"]  # The second finds a page's turn and script.
TESSDATA = Path("/usr/share/tesseract-ocr/5/tessdata")


def _run(tool: str, verb: str, source: Path, flag: str, folder: Path) -> Path:
    """Return the one thing that the tool leaves in a new folder."""
    folder.mkdir()
    command = [sys.executable, "-m", tool, verb, str(source), flag, str(folder)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{tool} {verb} failed:\n{result.stdout}{result.stderr}")
    (made,) = folder.iterdir()
    return made


def pack(tree: Path, folder: Path) -> Path:
    return _run("wheel", "pack", tree, "--dest-dir", folder)


def link_carried(folder: Path) -> None:
    """auditwheel cannot see a dlopen. It sees these, which src/base/library.cc loads instead."""
    for name in LOADED_WHEN_USED:
        link = ["c++", "-shared", "-nostdlib", "-s", "-Wl,--no-as-needed", f"-l:{name}"]
        subprocess.run([*link, "-o", str(folder / f"carried-{name}")], check=True)


def repaired_tree(wheel: Path, work: Path) -> Path:
    """Return the unpacked contents of a wheel that carries its libraries and English OCR."""
    tree = _run("wheel", "unpack", wheel, "--dest", work / "built")
    link_carried(tree / NATIVE)
    repaired = _run("auditwheel", "repair", pack(tree, work / "linked"), "-w", work / "repaired")
    tree = _run("wheel", "unpack", repaired, "--dest", work / "final")
    (tree / NATIVE / "tessdata").mkdir()
    for language in OCR_LANGUAGES:
        shutil.copy(TESSDATA / f"{language}.traineddata", tree / NATIVE / "tessdata")
    return tree
