"""`octavo` and `python -m octavo`: hands the process over to the native program."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "_native" / "octavo"
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that.
    os.execv(program, ["octavo", *sys.argv[1:]])


if __name__ == "__main__":
    main()
