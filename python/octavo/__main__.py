"""`octavo` and `python -m octavo`: but for Dask, the process becomes the native program."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    try:
        # It links what the program does, and names a missing library's package.
        from octavo._native import ingest  # noqa: F401
    except ImportError as error:
        sys.exit(f"octavo: {error}")
    flags = [argument.partition("=")[0] for argument in sys.argv]
    if "--scheduler" in flags and "__complete" not in flags:
        from octavo._cluster_command import run  # Only Python can speak to Dask.

        sys.exit(run(sys.argv[1:]))
    program = Path(__file__).parent / "_native" / "octavo"
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that.
    os.execv(program, ["octavo", *sys.argv[1:]])


if __name__ == "__main__":
    main()
