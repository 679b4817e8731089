"""Appends files to the launcher. src/launcher/payload.h gives the layout."""

import hashlib
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def write_one_file(launcher: Path, files: dict[str, Path], level: int, target: Path) -> None:
    """Each file is unpacked under its key in `files`, and the first is then started."""

    def compress(source: Path) -> bytes:
        return subprocess.check_output(["zstd", f"-{level}", "--check", "--force", "-c", source])

    with ThreadPoolExecutor() as pool:
        frames = list(pool.map(compress, files.values()))
    key = hashlib.sha256()
    lines = []
    for (name, source), frame in zip(files.items(), frames, strict=True):
        contents = source.read_bytes()
        key.update(f"{name}\n{len(contents)}\n".encode() + contents)
        lines.append(f"{len(contents)} {len(frame)} {name}")
    index = "\n".join([key.hexdigest()[:24], *lines]).encode()
    footer = b"%08d\noctavo1" % len(index)
    target.write_bytes(b"".join([launcher.read_bytes(), *frames, index, footer]))
    target.chmod(0o755)
