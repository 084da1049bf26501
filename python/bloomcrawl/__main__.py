"""The `bloomcrawl` command."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's handler would only set a flag, which nothing looks at while the command runs.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["bloomcrawl", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
