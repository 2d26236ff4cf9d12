"""The report's folder, and the manifest by which a page that wouldn't change is left alone."""

import hashlib
import json
from collections.abc import Iterable

from speechmarkers import storage

FORMAT = 1
INDEX, PAGES = "index.html", "recordings"
_PLACES = 3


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
        self.places = list(dict.fromkeys([self.path, *earlier]))[:_PLACES]
        """Where the report is, and where it was before the run was moved."""
        self._open = False

    def _read(self) -> tuple[str | None, dict[str, list], list[str]]:
        """The manifest only saves work, so one that can't be used is as good as none."""
        try:
            found = json.loads(storage.read(f"{self.path}/manifest.json"))
            if found["format"] == FORMAT:
                pages = {name: [content, size] for name, (content, size) in found["pages"].items()}
                return found["key"], pages, [str(place) for place in found["places"]]
        except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
            pass
        return None, {}, []

    def up_to_date(self, key: str | None) -> int | None:
        """How many pages there are, if all were made from the same things and none was touched."""
        sizes = {name: size for name, (_, size) in self._pages.items()}
        there = {name: size for name, size in self._there.items() if _is_page(name)}
        return len(sizes) if key and key == self._key and sizes == there else None

    def holds(self, name: str, content: str) -> bool:
        return self._pages.get(name) == [content, self._there.get(name)]

    def begin(self) -> None:
        """Before the first change. After a crash, the old manifest would vouch for pages it never saw."""
        if not self._open:
            self._write(None, {})
            self._open = True

    def keep_only(self, names: Iterable[str]) -> int:
        stale = set(filter(_is_page, self._there)) - set(names)
        if stale:
            self.begin()
        list(storage.at_once(lambda name: storage.remove([f"{self.path}/{name}"]), stale))
        return len(stale)

    def finish(self, key: str | None, written: dict[str, tuple[str, int]], kept: list[str]) -> None:
        pages = {name: self._pages[name] for name in kept} | {name: [*page] for name, page in written.items()}
        if self._open or (key, pages) != (self._key, self._pages):
            self._write(key, pages)

    def _write(self, key: str | None, pages: dict[str, list]) -> None:
        manifest = {"format": FORMAT, "key": key, "places": self.places, "pages": pages}
        storage.write(f"{self.path}/manifest.json", json.dumps(manifest, sort_keys=True))


def _is_page(name: str) -> bool:
    """What else a user keeps in the folder, such as a page printed to PDF, is theirs."""
    return name == INDEX or (name.startswith(f"{PAGES}/") and name.endswith(".html"))
