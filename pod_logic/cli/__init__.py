"""The command line: argument handling and display only. Commands import what they need when they run."""

import atexit
import gc
import logging
import os
import sys

import click

from pod_logic.cli.app import app
from pod_logic.cli.display import note, show_progress
from pod_logic.errors import PodLogicError
from pod_logic.progress import has_abandoned_call, listener

_INTERRUPTED = 130


def main(arguments: list[str] | None = None) -> None:
    # Start-up makes many objects that live to the end, and no command multiplies dense matrices.
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(message)s")
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    if sys.stderr.isatty():
        listener.set(show_progress)
    try:
        sys.exit(app(arguments, prog_name="pod-logic", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except PodLogicError as error:
        text = str(error)
        note(text if ": error: " in text.partition("\n")[0] else f"error: {text}")
        sys.exit(1)
    except MemoryError:
        note("error: out of memory; make the problem smaller, or lower --max-states to stop sooner")
        sys.exit(1)
    except (KeyboardInterrupt, click.Abort):
        if has_abandoned_call():
            os._exit(_INTERRUPTED)
        sys.exit(_INTERRUPTED)
