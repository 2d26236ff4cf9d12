"""A run's folder, opened for one job to change."""

import errno
import hashlib
import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from speechmarkers import privacy, storage
from speechmarkers.errors import UsageError
from speechmarkers.finished import Finished
from speechmarkers.pipeline import index
from speechmarkers.pipeline.index import Index
from speechmarkers.pipeline.lease import held
from speechmarkers.pipeline.tables import OUTPUTS
from speechmarkers.storage import Files


@dataclass
class RunFolder:
    path: str
    index: Index = field(default_factory=Index)
    files: Files = field(default_factory=Files)
    check_lease: Callable[[], None] = lambda: None
    saved: bytes = b""

    @property
    def store(self) -> str:
        return f"{self.path}/store"

    def inside(self, location: str) -> str:
        """From the run's folder, if it lies there, so that the run can be moved."""
        return location.removeprefix(f"{self.path}/")

    def digest(self, location: str, remember: bool = True) -> str:
        """Reads a local file only if it is new or has changed, and one on S3 never."""
        if not (stat := self.files.stat(location)):
            raise FileNotFoundError(errno.ENOENT, "no such file", location)
        if (known := self.index.files.get(location)) and known[:2] == stat:
            return known[2]
        if storage.on_s3(location):
            digest = hashlib.sha256(repr(tuple(stat)).encode()).hexdigest()[:32]
        else:
            with Path(location).open("rb") as content:
                digest = hashlib.file_digest(content, "sha256").hexdigest()[:32]
        if remember:
            self.index.files[location] = (*stat, digest)
        return digest

    def known_digest(self, location: str) -> str | None:
        return self.index.files[location][2] if location in self.index.files else None

    def load(self) -> bool:
        """False if there is no run here yet."""
        try:
            content = storage.read(file := f"{self.store}/index.json")
        except (FileNotFoundError, NotADirectoryError):
            return False
        self.index, self.saved = index.decode(content, file), hashlib.sha256(content).digest()
        if not self.index.settings and self.index.recordings:
            about = Finished(self.path).about
            self.index.settings, self.index.models = about["settings"], index.models_of(about)
        return True

    def save(self) -> None:
        content = index.encode(self.index)
        if (digest := hashlib.sha256(content).digest()) != self.saved:
            self.check_lease()
            storage.write(f"{self.store}/index.json", content)
            self.saved = digest


def read_run(given: storage.Given) -> RunFolder:
    if not (folder := RunFolder(storage.locate(given))).load():
        raise UsageError(f"{folder.path}: not a run; `speechmarkers analyze` makes one")
    return folder


@contextmanager
def open_run(given: storage.Given, create: bool = False) -> Iterator[RunFolder]:
    """Keeps other jobs out of it."""
    run = RunFolder(path := storage.locate(given))
    names = {posixpath.basename(file) for file in storage.listing(path)}
    if not (run.files.stat(f"{run.store}/index.json") or Path(run.store).is_dir()):
        if not create:
            raise UsageError(f"{path}: not a run; `speechmarkers analyze` makes one")
        for name in names.intersection(OUTPUTS):
            raise UsageError(
                f"{path} is not a run, and its {name} would be overwritten; choose another folder"
            )
    try:
        if not storage.on_s3(path):
            privacy.make_folder(Path(run.store))
    except OSError as error:
        raise UsageError(f"{path}: the results can't be written here: {error.strerror}") from None
    with held(path, run.store) as run.check_lease:
        if not (run.load() or create):
            raise UsageError(f"{path}: no `analyze` has got far enough here; run it again")
        storage.remove_unfinished(path)
        storage.remove_unfinished(run.store, deep=True)
        yield run
