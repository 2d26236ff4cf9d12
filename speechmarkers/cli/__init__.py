"""The command line: arguments in, a job called, nothing else."""

import gc
import io
import sys

from cyclopts import CycloptsError

from speechmarkers.cli import adapting, learning, reporting, runs
from speechmarkers.cli.app import app
from speechmarkers.errors import StorageDown, UsageError

__all__ = ["adapting", "learning", "main", "reporting", "runs"]


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal can't show must not cost the summary.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(exit_on_error=False)
    except CycloptsError:
        sys.exit(2)
    except (UsageError, StorageDown, OSError) as error:
        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        print(f"speechmarkers: {named or error}", file=sys.stderr)
        sys.exit(2)
    finally:
        # Otherwise Python takes a second to collect torch and transformers on its way out.
        gc.freeze()
