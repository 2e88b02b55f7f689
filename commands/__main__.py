"""`python -m nifra.commands` is `nifra`, for a caller that knows only the interpreter."""

from .entry import main

main()
