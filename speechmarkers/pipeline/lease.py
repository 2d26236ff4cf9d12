"""Keeps a second job out of a run: by a file lock on a disk, and on S3 by a lease that its holder renews."""

import json
import os
import posixpath
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from speechmarkers import privacy, storage
from speechmarkers.errors import ReadOnly, StorageDown, UsageError


@contextmanager
def held(run: str, store: str) -> Iterator[Callable[[], None]]:
    """Gives a check, to call before publishing, that no other job has taken the run over."""
    if storage.on_s3(store):
        try:
            lease = _Lease(run, f"{store}/lease")
        except PermissionError as error:
            raise ReadOnly(f"{run}: the results can't be written here: {error.strerror}") from None
        try:
            yield lease.check
        finally:
            lease.release()
        return
    lock = FileLock(f"{store}/lock", mode=privacy.new_file_mode(Path(store)))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UsageError(f"{run}: another job is working on this run") from None
    except OSError as error:
        raise ReadOnly(f"{run}: the results can't be written here: {error.strerror}") from None
    try:
        yield lambda: None
    finally:
        lock.release()


class _Lease:
    """Each holder creates the next number, which only one can do. The highest number holds the run."""

    def __init__(self, run: str, folder: str) -> None:
        self.run, self.folder = run, folder
        self.seconds = float(os.environ.get("SPEECHMARKERS_LEASE_SECONDS", 90))
        earlier = self._numbers()
        self.number = max(earlier, default=0) + 1
        try:
            left = (
                json.loads(storage.read(self._file(self.number - 1)))["until"] - time.time() if earlier else 0
            )
            if left > 0:
                raise FileExistsError
            storage.create(self._file(self.number), self._terms(self.seconds))
        except (FileExistsError, FileNotFoundError):
            advice = f"if it has died, its lease ends within {self.seconds:.0f} s"
            raise UsageError(f"{run}: another job is working on this run; {advice}") from None
        self.check()
        storage.remove(map(self._file, earlier))
        self.ended = threading.Event()
        self.renewer = threading.Thread(target=self._renew, daemon=True)
        self.renewer.start()

    def check(self) -> None:
        if max(self._numbers(), default=0) != self.number:
            raise UsageError(
                f"{self.run}: another job has taken this run over, since this one's lease ran out"
            )

    def release(self) -> None:
        self.ended.set()
        self.renewer.join(5)
        # After an outage the lease runs out by itself, and waiting for the server again would gain nothing.
        if not isinstance(sys.exception(), StorageDown):
            with suppress(OSError, StorageDown):
                storage.write(self._file(self.number), self._terms(-1e6))

    def _renew(self) -> None:
        while not self.ended.wait(self.seconds / 4):
            with suppress(OSError, StorageDown):
                storage.write(self._file(self.number), self._terms(self.seconds))

    def _numbers(self) -> list[int]:
        return [int(posixpath.basename(file)) for file in storage.listing(self.folder)]

    def _file(self, number: int) -> str:
        return f"{self.folder}/{number}"

    def _terms(self, seconds: float) -> bytes:
        return json.dumps({"until": time.time() + seconds}).encode()
