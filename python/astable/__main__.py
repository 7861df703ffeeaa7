"""The `astable` command."""

import signal
import sys

from . import _native


def main() -> None:
    # Python's handler would wait for the command to end. The command has its own where it has work to save.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main([sys.executable, "-P", "-m", "astable"], sys.argv[1:]))


if __name__ == "__main__":
    main()
