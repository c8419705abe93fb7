"""`python -m surgphase` is the `surgphase` command."""

from surgphase.cli import main

if __name__ == "__main__":
    main()
