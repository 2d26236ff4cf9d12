"""Opens a run for a job that changes it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from speechmarkers import storage
from speechmarkers.pages.folder import Folder
from speechmarkers.pipeline.run_folder import RunFolder, open_run


@contextmanager
def open_to_change(given: storage.Given | RunFolder, create: bool = False) -> Iterator[RunFolder]:
    """Locks it. A run of an earlier format first records the files that it can prove it wrote."""
    with open_run(given, create) as folder:
        if folder.upgraded:
            # `erase` must work on a full disk, and the files can be proved again later.
            with suppress(OSError):
                _record_files(folder)
        yield folder


def _record_files(folder: RunFolder) -> None:
    # These are slow to import, and a plain report does without them.
    from speechmarkers.learn.history import History
    from speechmarkers.pipeline.corrections import corrections_register
    from speechmarkers.pipeline.publish import tables_register

    report, history = Folder(folder.path), History(folder.path)
    for register in (
        tables_register(folder),
        corrections_register(folder),
        report.register,
        history.register,
    ):
        if register.names:
            register.save()
