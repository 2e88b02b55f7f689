"""Where the `nifra` program starts. It imports nothing before it can catch a Ctrl-C."""

INTERRUPTED = 130  # as a shell reports SIGINT


def main() -> None:
    try:
        import gc

        gc.disable()  # it would only slow the imports
        from .cli import main as run

        run()
    except KeyboardInterrupt:
        raise SystemExit(INTERRUPTED) from None
