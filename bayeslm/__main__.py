"""The `bayeslm` command, and `python -m bayeslm`."""

import gc

from bayeslm.cli.commands import main


def run() -> None:
    # Imports make a million objects that live to the end, and looking among them for garbage
    # would take a fifth of a short command's time.
    gc.set_threshold(200_000)
    try:
        main(prog_name="bayeslm")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
