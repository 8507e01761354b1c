"""`python -m radonc_core` is the `radonc` program, in the form that torchrun starts."""

from radonc_core.cli.main import main

if __name__ == "__main__":
    main()
