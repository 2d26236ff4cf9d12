"""Files on a disk or on S3. A location is an absolute path with forward slashes, or an s3:// URL."""

import errno
import io
import os
import posixpath
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from stat import S_ISREG
from typing import IO, Any, NamedTuple, TypeVar

from speechmarkers import privacy
from speechmarkers.errors import UsageError
from speechmarkers.s3_client import ask as _ask

S3 = "s3://"
_PARTIAL = re.compile(r"\.[0-9a-f]{12}\.partial")
"""The name under which `writing` keeps a file until it is whole."""
_PART_BYTES = 16 * 2**20

Item = TypeVar("Item")
Result = TypeVar("Result")
Given = str | os.PathLike[str]


class Stat(NamedTuple):
    size: int
    stamp: int | str
    """The time of the last change, or on S3 the ETag."""


def on_s3(location: str) -> bool:
    return location.startswith(S3)


def is_absolute(name: str) -> bool:
    return on_s3(name) or Path(name).is_absolute()


def locate(given: Given, base: str = "") -> str:
    """As the user wrote it, from the folder `base` or the working one. A link keeps its own name."""
    # pathlib makes "s3:/bucket" of "s3://bucket".
    text = os.fspath(given) if isinstance(given, str) else os.fspath(given).replace("s3:/", S3, 1)
    if on_s3(base) and not (on_s3(text) or text.startswith(("/", "~"))):
        text = f"{base}/{text}"
    if on_s3(text):
        return S3 + posixpath.normpath(text.removeprefix(S3))
    if "://" in text:
        raise UsageError(f"{text}: only local paths and s3:// can be read and written")
    return Path(os.path.abspath(Path(base, Path(text).expanduser()))).as_posix()  # noqa: PTH100


def several(given: Given | Iterable[Given]) -> list[Given]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def read(location: str) -> bytes:
    return (
        _ask(location, lambda s3: s3.cat_file(location)) if on_s3(location) else Path(location).read_bytes()
    )


def read_text(location: str, advice: str = "save it as UTF-8") -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read(location)), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise UsageError(f"{location}: not UTF-8 text; {advice}") from None


@contextmanager
def opened(location: str) -> Iterator[IO[bytes]]:
    """From S3, a whole copy with no name on the disk: an outage can't pass for damage, and none stays."""
    if not on_s3(location):
        with Path(location).open("rb") as local:
            yield local
        return
    with tempfile.TemporaryFile() as file:
        # Asking for the size first would double the requests for a small file.
        while file.write(_ask(location, lambda s3: _part(s3, location, file.tell()))) == _PART_BYTES:
            pass
        file.seek(0)
        yield file


def _part(s3: Any, location: str, start: int) -> bytes:
    try:
        return s3.cat_file(location, start=start, end=start + _PART_BYTES)
    except OSError as error:
        if getattr(error.__cause__, "response", {}).get("Error", {}).get("Code") == "InvalidRange":
            return b""
        raise


def peek(location: str) -> IO[bytes]:
    """For reading a little of a large file."""
    if on_s3(location):
        return _ask(location, lambda s3: s3.open(location, block_size=2**18))
    return Path(location).open("rb")


@contextmanager
def writing(location: str) -> Iterator[IO[bytes]]:
    """What is written takes the location's place when the block ends well, and vanishes otherwise."""
    if on_s3(location):
        with tempfile.TemporaryFile() as file:
            yield file
            _ask(location, lambda s3: _upload(s3, file, location))
        return
    target = Path(location)
    privacy.make_folder(target.parent)
    partial = target.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    try:
        with os.fdopen(privacy.create_stand_in(partial, target), "wb") as local:
            yield local
            local.flush()
            os.fsync(local.fileno())
        partial.replace(target)
    except OSError as error:
        error.filename = location if error.filename in (None, str(partial)) else error.filename
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


def _upload(s3: Any, file: IO[bytes], location: str) -> None:
    file.seek(0)
    remote = s3.open(location, "wb", block_size=_PART_BYTES)
    try:
        shutil.copyfileobj(file, remote, _PART_BYTES)
        remote.close()
    except BaseException:
        # The parts of an unfinished upload stay on the server, where no listing shows them.
        with suppress(Exception):
            remote.discard()
        raise
    finally:
        # Left to itself it would put a half-written file in place when it is collected.
        remote.closed = True


def remove_unfinished(folder: str, deep: bool = False) -> None:
    """Removes what `writing` left when its process was killed. No other job may be writing there."""
    if on_s3(folder):
        return
    for file in Path(folder).glob("**/.*.partial" if deep else ".*.partial"):
        if _PARTIAL.fullmatch(file.name):
            file.unlink(missing_ok=True)


def abort_uploads(folder: str, ours: Callable[[str], bool]) -> None:
    """On S3, the same for multipart uploads: those under the folder whose location is `ours`."""
    if not on_s3(folder):
        return
    bucket, _, prefix = f"{folder}/".removeprefix(S3).partition("/")

    def abort(s3: Any) -> None:
        for upload in s3.call_s3("list_multipart_uploads", Bucket=bucket, Prefix=prefix).get("Uploads", []):
            if ours(f"{S3}{bucket}/{upload['Key']}"):
                s3.call_s3(
                    "abort_multipart_upload", Bucket=bucket, Key=upload["Key"], UploadId=upload["UploadId"]
                )

    _ask(folder, abort)


def write(location: str, content: bytes | str) -> None:
    data = content.encode() if isinstance(content, str) else content
    if on_s3(location) and len(data) <= _PART_BYTES:
        _ask(location, lambda s3: s3.pipe_file(location, data))
    else:
        with writing(location) as file:
            file.write(data)


def create(location: str, content: bytes) -> None:
    """On S3. Of two that try at once, one gets FileExistsError."""
    _ask(location, lambda s3: s3.pipe_file(location, content, mode="create"))


def remove(locations: Iterable[str]) -> None:
    for location in locations:
        if on_s3(location):
            _ask(location, lambda s3, location=location: s3.rm_file(location))  # type: ignore[misc]
        else:
            Path(location).unlink(missing_ok=True)


def remove_folder(folder: str) -> None:
    if on_s3(folder):
        list(at_once(lambda location: remove([location]), listing(folder, deep=True)))
    elif Path(folder).exists():
        shutil.rmtree(folder)


def remove_empty_folders(folder: str, deleted: Iterable[str]) -> None:
    """Removes the subfolders of `folder` that held nothing but the deleted files."""
    if on_s3(folder):
        return
    for parent in {Path(file).parent for file in deleted}:
        with suppress(OSError):
            while Path(folder) in parent.parents:
                parent.rmdir()
                parent = parent.parent


def listing(folder: str, deep: bool = False, unreadable: dict[str, str] | None = None) -> dict[str, Stat]:
    """The files in a folder, in order; none if it isn't there. Follows links, and skips hidden files.

    A subfolder that can't be read is an error, unless `unreadable` is given to collect them.
    """
    if not on_s3(folder):
        return dict(_scan(folder, deep, set(), unreadable)) if Path(folder).is_dir() else {}
    try:
        found = _ask(
            folder, lambda s3: s3.find(folder, detail=True).values() if deep else s3.ls(folder, True)
        )
    except FileNotFoundError:
        return {}
    stats = {
        S3 + one["name"]: Stat(one["size"], one.get("ETag", "")) for one in found if one["type"] == "file"
    }
    inside = (name for name in stats if name.startswith(f"{folder}/") and not name.endswith("/"))
    visible = (name for name in inside if "/." not in name.removeprefix(folder))
    return {name: stats[name] for name in sorted(visible, key=lambda name: name.split("/"))}


def subfolders(folder: str) -> set[str]:
    """And the files beside them, hidden ones too. None if the folder isn't there."""
    try:
        if not on_s3(folder):
            return {path.as_posix() for path in Path(folder).iterdir()}
        return {S3 + name.rstrip("/") for name in _ask(folder, lambda s3: s3.ls(folder))} - {folder}
    except (FileNotFoundError, NotADirectoryError):
        return set()


def stat(location: str) -> Stat | None:
    """Of one file, by one request. None if it is not a file."""
    if not on_s3(location):
        try:
            # A large run asks this of every file, and pathlib takes several times as long.
            state = os.stat(location)  # noqa: PTH116
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                return None
            raise
        except ValueError:
            return None
        return Stat(state.st_size, state.st_mtime_ns) if S_ISREG(state.st_mode) else None
    try:
        found = _ask(location, lambda s3: s3.info(location))
    except FileNotFoundError:
        return None
    return Stat(found["size"], found.get("ETag", "")) if found["type"] == "file" else None


def _scan(
    folder: str, deep: bool, seen: set[Path], unreadable: dict[str, str] | None
) -> Iterator[tuple[str, Stat]]:
    seen.add(Path(folder).resolve())
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        location = posixpath.join(folder, entry.name)
        if entry.name.startswith("."):
            continue
        if not entry.is_dir():
            state = entry.stat(follow_symlinks=entry.is_file())
            yield location, Stat(state.st_size, state.st_mtime_ns)
        elif deep and Path(location).resolve() not in seen:
            try:
                yield from list(_scan(location, deep, seen, unreadable))
            except PermissionError as error:
                if unreadable is None:
                    raise
                unreadable[location] = error.strerror or str(error)


class Files:
    """What one call knows of its inputs. On S3 it asks about folders, never about each file."""

    def __init__(self) -> None:
        self._stats: dict[str, Stat] = {}
        self._folders: dict[str, list[str]] = {}
        self.unreadable: dict[str, str] = {}
        """By subfolder that `under` had to pass over, the cause."""
        self.hidden: set[str] = set()
        """Files that a search for inputs must not find: a run's own exports."""

    def under(self, folder: str, with_hidden: bool = False) -> list[str]:
        self._stats |= (found := listing(folder, deep=True, unreadable=self.unreadable))
        return [file for file in found if with_hidden or file not in self.hidden]

    def beside(self, location: str) -> list[str]:
        files = self._listed(posixpath.dirname(location))
        return [file for file in files if file not in self.hidden] if self.hidden else files

    def stat(self, location: str) -> Stat | None:
        if not on_s3(location):
            return stat(location)
        if location not in self._stats and "/" in location.removeprefix(S3):
            self._listed(posixpath.dirname(location))
        return self._stats.get(location)

    def reaches(self, location: str) -> bool:
        """Whether the file is there, and we are allowed to see it."""
        try:
            return self.stat(location) is not None
        except PermissionError:
            return False

    def forget_listings(self) -> None:
        """For after writing."""
        self._stats, self._folders = {}, {}

    def _listed(self, folder: str) -> list[str]:
        if folder not in self._folders:
            self._stats |= (found := listing(folder))
            self._folders[folder] = list(found)
        return self._folders[folder]


def at_once(function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 128) -> Iterator[Result]:
    """In order, but several at a time, since a request to S3 is mostly waiting."""
    pending = iter(items)
    with ThreadPoolExecutor(16) as pool:
        while batch := list(islice(pending, ahead)):
            yield from pool.map(function, batch)
