import sys

from booktools.fuzz.run import main

if __name__ == "__main__":
    sys.exit(main())
