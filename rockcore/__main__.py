"""`python -m rockcore` is the `rockcore` command."""

from rockcore.cli import main

if __name__ == "__main__":
    main()
