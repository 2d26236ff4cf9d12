"""A run's folder: who may write to it, which recordings it holds, and their files' digests."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from speechmarkers.errors import UsageError
from speechmarkers.pipeline.store import atomically
from speechmarkers.pipeline.tables import OUTPUTS
from speechmarkers.records import Recording, Task

FORMAT = 1


@dataclass
class RunFolder:
    path: Path
    files: dict[str, tuple[int, int, str]] = field(default_factory=dict)
    """By path: size, time of change, and the digest of the content at that time."""
    recordings: list[Recording] = field(default_factory=list)
    """Those that have been analysed here."""

    @property
    def store(self) -> Path:
        return self.path / "store"

    def digest(self, path: str) -> str:
        """Reads the file only if it is new or has changed."""
        if not Path(path).is_file():
            raise FileNotFoundError(2, "no such file")
        state = Path(path).stat()
        if self.files.get(path, ())[:2] != (state.st_size, state.st_mtime_ns):
            with Path(path).open("rb") as content:
                digest = hashlib.file_digest(content, "sha256").hexdigest()[:32]
            self.files[path] = (state.st_size, state.st_mtime_ns, digest)
        return self.files[path][2]

    def known_digest(self, path: str) -> str | None:
        return self.files[path][2] if path in self.files else None

    def save(self) -> None:
        index = {
            "format": FORMAT,
            "files": self.files,
            "recordings": [asdict(one) for one in self.recordings],
        }
        with atomically(self.store / "index.json") as partial:
            partial.write_text(json.dumps(index))

    def load(self) -> None:
        file = self.store / "index.json"
        try:
            index = json.loads(file.read_text())
            if index["format"] > FORMAT:
                raise UsageError(f"{self.path}: this run was made by a later release; upgrade speechmarkers")
            self.files = {path: tuple(state) for path, state in index["files"].items()}
            self.recordings = [
                Recording(**fields | {"tasks": tuple(Task(**task) for task in fields["tasks"])})
                for fields in index["recordings"]
            ]
        except (ValueError, KeyError, TypeError):
            raise UsageError(f"{file}: damaged; delete it, and name all of the run's inputs again") from None


@contextmanager
def open_run(path: Path) -> Iterator[RunFolder]:
    """Makes the folder if need be, and keeps other jobs out of it."""
    run = RunFolder(path)
    if not run.store.is_dir():
        for name in OUTPUTS:
            if (path / name).exists():
                raise UsageError(
                    f"{path} is not a run, and its {name} would be overwritten; choose another folder"
                )
    lock = FileLock(run.store / "lock")
    try:
        run.store.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise UsageError(f"{path}: another job is working on this run") from None
    except OSError as error:
        raise UsageError(f"{path}: the results can't be written here: {error.strerror}") from None
    try:
        if (run.store / "index.json").exists():
            run.load()
        for leftover in [*path.glob(".*.partial"), *run.store.glob("**/.*.partial")]:
            leftover.unlink()
        yield run
    finally:
        lock.release()
