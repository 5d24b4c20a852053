"""The `muslin` command."""

import signal
import sys

from muslin._muslin import run_command


def main() -> int:
    # Python's own handler would only run once the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command([sys.executable, "-m", "muslin"], sys.argv)


if __name__ == "__main__":
    sys.exit(main())
