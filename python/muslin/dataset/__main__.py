import sys

from muslin.dataset.command import main

if __name__ == "__main__":
    sys.exit(main())
