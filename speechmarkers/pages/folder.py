"""The report's folder, and the manifest by which a page that wouldn't change is left alone."""

import hashlib
import json
from collections.abc import Callable, Iterable

from speechmarkers import storage
from speechmarkers.register import Register

FORMAT = 1
INDEX, PAGES = "index.html", "recordings"
_MANIFEST = "manifest.json"
_PLACES = 3
_PAGE_START = b'<!doctype html>\n<html lang="en" style="--name: '


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:20]


class Folder:
    def __init__(self, run: str) -> None:
        self.path = f"{run}/report"
        self._there = {
            location.removeprefix(f"{self.path}/"): stat.size
            for location, stat in storage.listing(self.path, deep=True).items()
        }
        self._key, self._pages, earlier = self._read()
        self._has_manifest = bool(earlier)
        self.places = list(dict.fromkeys([self.path, *earlier]))[:_PLACES]
        """Where the report is, and where it was before the run was moved."""
        self._open = False
        self.register = Register(run, "report", lambda: _in_run(self._provably_ours()))

    @property
    def exists(self) -> bool:
        """Whether a report was ever begun here."""
        return bool(self.register.names)

    def check_room(self) -> None:
        self.register.check(_in_run([INDEX, _MANIFEST]), _in_run(self._there))

    def remove_pages(self, wanted: Callable[[str], bool]) -> None:
        """And the study's page, which stays recorded as the sign that the run has a report."""
        others = self.register.names - _in_run([INDEX])
        if others != self.register.names:
            storage.remove([f"{self.path}/{INDEX}"])
        self.register.remove(filter(wanted, others))

    def other_files(self) -> list[str]:
        """The user's own."""
        ours = {name.removeprefix("report/") for name in self.register.names}
        return [f"{self.path}/{name}" for name in self._there if name not in ours]

    def _provably_ours(self) -> list[str]:
        """The pages that are as the manifest says. After damage or a crash, their start decides."""
        listed = {name for name, (_, size) in self._pages.items() if self._there.get(name) == size}
        doubtful = [
            name
            for name in self._there
            if name not in listed and (name in self._pages if self._pages else _is_page(name))
        ]
        starts = storage.at_once(lambda name: _start_of(f"{self.path}/{name}"), doubtful)
        alike = [name for name, start in zip(doubtful, starts, strict=True) if start == _PAGE_START]
        return [*listed, *alike, *([_MANIFEST] if self._has_manifest else [])]

    def _read(self) -> tuple[str | None, dict[str, list], list[str]]:
        """The manifest only saves work, so one that can't be used is as good as none."""
        try:
            found = json.loads(storage.read(f"{self.path}/{_MANIFEST}"))
            if found["format"] == FORMAT:
                pages = {name: [content, size] for name, (content, size) in found["pages"].items()}
                return found["key"], pages, [str(place) for place in found["places"]]
        except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
            pass
        return None, {}, []

    def up_to_date(self, key: str | None) -> int | None:
        """How many pages there are, if all were made from the same things and none was touched."""
        sizes = {name: size for name, (_, size) in self._pages.items()}
        there = {name: self._there.get(name) for name in sizes}
        recorded = self.register.names == _in_run([*sizes, _MANIFEST])
        if not (key and key == self._key and sizes == there and recorded):
            return None
        self.register.save()
        return len(sizes)

    def holds(self, name: str, content: str) -> bool:
        return self._pages.get(name) == [content, self._there.get(name)]

    def begin(self) -> None:
        """Before the first change. After a crash, the old manifest would vouch for pages it never saw."""
        if not self._open:
            self._write(None, {})
            self._open = True

    def keep_only(self, names: Iterable[str]) -> int:
        """Records these pages before any is written, and removes our others. Returns how many went."""
        wanted = _in_run([*names, _MANIFEST])
        self.register.claim(wanted, _in_run(self._there))
        if stale := self.register.names - wanted:
            self.begin()
        return self.register.remove(stale)

    def finish(self, key: str | None, written: dict[str, tuple[str, int]], kept: list[str]) -> None:
        pages = {name: self._pages[name] for name in kept} | {name: [*page] for name, page in written.items()}
        if self._open or (key, pages) != (self._key, self._pages):
            self._write(key, pages)

    def _write(self, key: str | None, pages: dict[str, list]) -> None:
        manifest = {"format": FORMAT, "key": key, "places": self.places, "pages": pages}
        storage.write(f"{self.path}/{_MANIFEST}", json.dumps(manifest, sort_keys=True))


def _in_run(names: Iterable[str]) -> set[str]:
    return {f"report/{name}" for name in names}


def _start_of(page: str) -> bytes:
    with storage.peek(page) as content:
        return content.read(len(_PAGE_START))


def _is_page(name: str) -> bool:
    return name == INDEX or (name.startswith(f"{PAGES}/") and name.endswith(".html"))
