"""`python -m polycover` is the command, for where it is not on the PATH."""

import os
import subprocess
import sys

from ._process import BINARY

if __name__ == "__main__":
    if sys.platform == "win32":
        sys.exit(subprocess.call([BINARY, *sys.argv[1:]]))
    os.execv(BINARY, [BINARY, *sys.argv[1:]])
