"""`python -m tileproof` is the `tileproof` command."""

import sys

from _tileproof_command import main

if __name__ == "__main__":
    sys.exit(main())
