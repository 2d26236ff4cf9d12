"""A run's folder, opened for one job to change."""

import errno
import hashlib
import json
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from speechmarkers import privacy, storage
from speechmarkers.actors.hub import Model
from speechmarkers.corpora.chat import MAX_MEGABYTES, is_chat
from speechmarkers.errors import ReadOnly, UsageError
from speechmarkers.finished import FORMAT, Finished
from speechmarkers.pipeline import index
from speechmarkers.pipeline.index import Index
from speechmarkers.pipeline.lease import held
from speechmarkers.pipeline.moves import follow_move
from speechmarkers.pipeline.upgrade import upgraded
from speechmarkers.storage import Files

INDEX, SPARE_INDEX, ERASED = "index.json", "index.spare.json", "erased.json"
EXPORT, CORRECTIONS = "export", "corrections"
_SIGN_OF_A_STORE = re.compile(r"lock|lease|written-\w+\.json|erased\.json|index\.spare\.json")


@dataclass
class RunFolder:
    path: str
    index: Index = field(default_factory=Index)
    files: Files = field(default_factory=Files)
    check_lease: Callable[[], None] = lambda: None
    has_index: bool = False
    upgraded: bool = False
    """Its index is of an earlier format, which kept no record of the run's files."""
    notes: list[str] = field(default_factory=list)
    """What the user should know about the state in which the run was found."""
    _saved: bytes = b""
    _saved_erased: set[str] = field(default_factory=set)
    _loaded: storage.Stat | None = None

    @property
    def store(self) -> str:
        return f"{self.path}/store"

    def inside(self, location: str) -> str:
        """From the run's folder, if it lies there, so that the run can be moved."""
        return location.removeprefix(f"{self.path}/")

    def full(self, name: str) -> str:
        """The reverse of `inside`."""
        return name if storage.is_absolute(name) else f"{self.path}/{name}"

    def digest(self, location: str, remember: bool = True) -> str:
        """Reads a local file only if it is new or has changed, and one on S3 never."""
        if not (stat := self.files.stat(location)):
            raise FileNotFoundError(errno.ENOENT, "no such file", location)
        if (known := self.index.files.get(location)) and known[:2] == stat:
            return known[2]
        # A transcript that is over the limit will be refused unread.
        if storage.on_s3(location) or (is_chat(location) and stat.size > MAX_MEGABYTES * 2**20):
            digest = _digest_of_stat(*stat)
        else:
            with Path(location).open("rb") as content:
                digest = hashlib.file_digest(content, "sha256").hexdigest()[:32]
        if remember:
            self.index.files[location] = (*stat, digest)
        return digest

    def known_digest(self, location: str) -> str | None:
        return self.index.files[location][2] if location in self.index.files else None

    def recognise_copy(self, copy: str, original: str) -> bool:
        """Whether a file was copied between a disk and S3, whose digests differ. It then keeps its own."""
        stat, known = self.files.stat(copy), self.index.files.get(original)
        if not (stat and known and stat.size == known[0]) or storage.on_s3(copy) == storage.on_s3(original):
            return False
        hashed = hashlib.sha256() if storage.on_s3(copy) else hashlib.md5(usedforsecurity=False)
        with storage.opened(copy) as content:
            while block := content.read(2**20):
                hashed.update(block)
        # The ETag of an object that was uploaded in one part is its MD5 sum.
        etag = f'"{hashed.hexdigest()}"'
        digest = hashed.hexdigest()[:32] if storage.on_s3(copy) else _digest_of_stat(stat.size, etag)
        if digest == known[2]:
            self.index.files[copy] = (*stat, digest)
        return digest == known[2]

    def load(self) -> bool:
        """False if there is no index here. Asking again costs one request unless the index has changed."""
        stat = storage.stat(f"{self.store}/{INDEX}")
        if not (stat and stat == self._loaded):
            self._loaded, self.notes = stat, []
            self._read_index()
            self._read_erased()
            self._recall_settings()
            follow_move(self.index, self.path)
            self.files.hidden |= {self.full(name) for name, one in self.index.tracked.items() if one.watched}
        return self.has_index

    def save(self) -> None:
        self.save_erased()
        content = index.encode(self.index)
        if (digest := hashlib.sha256(content).digest()) != self._saved:
            self.check_lease()
            # The spare comes first, so that it never holds someone whom the index has forgotten.
            for name in (SPARE_INDEX, INDEX):
                storage.write(f"{self.store}/{name}", content)
            self._saved, self.has_index = digest, True

    def save_erased(self) -> None:
        """Apart from the index, so that losing the index brings nobody back."""
        if self.index.erased != self._saved_erased:
            storage.write(f"{self.store}/{ERASED}", json.dumps(sorted(self.index.erased)))
            self._saved_erased = set(self.index.erased)

    def _read_index(self) -> None:
        damaged = []
        for name in (INDEX, SPARE_INDEX):
            try:
                content = storage.read(file := f"{self.store}/{name}")
                self.index, self.upgraded = _decoded(content, file)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except (ValueError, KeyError, TypeError, AttributeError):
                damaged.append(file)
                continue
            self.has_index = True
            if name == INDEX:
                self._saved = hashlib.sha256(content).digest()
            elif damaged:
                self.notes.append(f"{damaged[0]} was damaged, so its spare copy was used.")
            return
        self._check_store()
        if damaged:
            self._salvage_erased(storage.read(damaged[0]))
            raise UsageError(
                f"{' and '.join(damaged)}: damaged; delete {'it' if len(damaged) == 1 else 'them'}, "
                "and name all of the run's inputs again"
            )

    def _check_store(self) -> None:
        """A folder named store/ may be the user's own. Ours has a lock, a record, or nothing yet."""
        names = {posixpath.basename(entry) for entry in storage.subfolders(self.store)}
        if names and not any(map(_SIGN_OF_A_STORE.fullmatch, names)):
            raise UsageError(
                f"{self.store}: it holds {min(names)}, which speechmarkers did not write, so this is not a "
                "run; choose another folder"
            )

    def _salvage_erased(self, damaged: bytes) -> None:
        """A run of format 2 names the erased only in the index, which the user is about to delete."""
        if listed := re.search(rb'"erased":\[([^\]]*)', damaged):
            self._read_erased()
            self.index.erased |= set(re.findall(r"[0-9a-f]{16}", listed[1].decode(errors="ignore")))
            with suppress(OSError):
                self.save_erased()

    def _read_erased(self) -> None:
        try:
            self._saved_erased = set(json.loads(storage.read(file := f"{self.store}/{ERASED}")))
        except (FileNotFoundError, NotADirectoryError):
            return
        except (ValueError, TypeError):
            if not self.has_index:
                raise UsageError(
                    f"{file}: damaged, so the run can't keep out those who were erased from it; restore "
                    "the file, or delete it and erase them again"
                ) from None
        self.index.erased |= self._saved_erased

    def _recall_settings(self) -> None:
        """From run.json, for a run of format 1 and one that has lost its index."""
        if not self.index.settings:
            with suppress(UsageError, KeyError, msgspec.ValidationError):
                about = Finished(self.path).about
                models = msgspec.convert(about["models"], dict[str, Model])
                self.index.settings, self.index.models = about["settings"], models


def _decoded(content: bytes, location: str) -> tuple[Index, bool]:
    """With whether it had to be upgraded."""
    fields = json.loads(content)
    if fields["format"] > FORMAT:
        raise UsageError(f"{location}: this run was made by a later release; upgrade speechmarkers")
    if fields["format"] == FORMAT:
        return index.decode(fields), False
    return upgraded(fields), True


def _digest_of_stat(size: int, etag: int | str) -> str:
    return hashlib.sha256(repr((size, etag)).encode()).hexdigest()[:32]


def read_run(given: storage.Given, must_exist: bool = True) -> RunFolder:
    """Takes no lock, and writes nothing."""
    if not (folder := RunFolder(storage.locate(given))).load() and must_exist:
        if storage.subfolders(folder.store):
            raise UsageError(f"{folder.path}: it has no index; run `analyze` again, with all of its inputs")
        raise UsageError(f"{folder.path}: not a run; `speechmarkers analyze` makes one")
    return folder


@contextmanager
def open_run(given: storage.Given | RunFolder, create: bool = False) -> Iterator[RunFolder]:
    """Keeps other jobs out of it. It may be one that `read_run` gave, if that was not changed since."""
    run = given if isinstance(given, RunFolder) else read_run(given, must_exist=not create)
    try:
        if not storage.on_s3(run.path):
            privacy.make_folder(Path(run.store))
    except OSError as error:
        raise ReadOnly(f"{run.path}: the results can't be written here: {error.strerror}") from None
    with held(run.path, run.store) as run.check_lease:
        run.load()
        storage.remove_unfinished(run.path)
        for name in ("store", "report", "predictions", EXPORT, CORRECTIONS):
            storage.remove_unfinished(f"{run.path}/{name}", deep=True)
        yield run
