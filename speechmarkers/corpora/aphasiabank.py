"""AphasiaBank's tree: whose visit a transcript is, and what the results workbook adds."""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, replace

from speechmarkers.corpora.diagnoses import CONTROL, Labels, quotient, subtype
from speechmarkers.corpora.grid import read_grid
from speechmarkers.errors import UsageError
from speechmarkers.records import Recording

_PLACE = re.compile(
    r"(?:/english|aphasiabank[^/]*(?:/[^/]+)?)/((?:(?:aphasia|control|protocol|nonprotocol|group|script)/)+)([^/]+)/",
    re.IGNORECASE,
)
_VISIT = re.compile(r"(.*\d)(?:([a-z])|-(\d{1,2}))", re.IGNORECASE)
_QUOTIENT = re.compile(r"(?<![a-z])aq(?![a-z])|aphasia\s+quotient")


@dataclass(frozen=True)
class Place:
    site: str
    control: bool


def place_of(location: str) -> Place | None:
    found = _PLACE.search(location)
    return found and Place(found[2], "control/" in found[1].lower())


def is_workbook(location: str) -> bool:
    return bool(re.fullmatch(r"english.results.data.*\.xlsx", posixpath.basename(location).lower()))


def described(recordings: list[Recording], workbook: str | None) -> list[Recording]:
    """Those of the tree get their person, site and visit, and a first visit the workbook's labels."""
    places = [place_of(recording.turns or "") for recording in recordings]
    visits = [
        _visit(recording.turns or "", place) for recording, place in zip(recordings, places, strict=True)
    ]
    results = _read_workbook(workbook) if workbook and any(places) else {}
    sides: dict[str, set[bool]] = defaultdict(set)
    for place, (_, person, _) in zip(places, visits, strict=True):
        sides[person] |= {place.control} if place else set()
    found = []
    for recording, place, (stem, person, visit) in zip(recordings, places, visits, strict=True):
        if place is not None:
            labels: Labels = {"site": place.site, "visit": float(visit)}
            # A site may number its controls and its patients each from 1.
            namesake = place.control and len(sides[person]) > 1
            if place.control:
                labels["subtype"] = CONTROL
            elif visit == 1:
                names = (f"{place.site}{stem}", f"{place.site}-{stem}", stem, person)
                labels |= next((results[name.lower()] for name in names if name.lower() in results), {})
            speaker = recording.speaker or (f"control-{person}" if namesake else person)
            given = {name: value for name, value in recording.labels.items() if value is not None}
            recording = replace(recording, speaker=speaker, labels=recording.labels | labels | given)
        found.append(recording)
    return found


def _visit(location: str, place: Place | None) -> tuple[str, str, int]:
    """The file's stem, the person, and the visit's number. "68-1" is someone else at each site."""
    stem = posixpath.splitext(posixpath.basename(location))[0].lower()
    found = _VISIT.fullmatch(stem)
    person = found[1] if found else stem
    if place and not person.startswith(place.site.lower()[:3]):
        person = f"{place.site.lower()}-{person}"
    return stem, person, 1 if not found else int(found[3]) if found[3] else ord(found[2]) - ord("a") + 1


def _read_workbook(location: str) -> dict[str, Labels]:
    rows = list(read_grid(location, "participant id", worksheet="time 1", wanted=_wanted).values())
    columns = [name for name in (rows[0] if rows else []) if _QUOTIENT.search(name)]
    columns = [name for name in columns if "wab" in name] or columns
    if len(columns) > 1:
        raise UsageError(f"{location}: both `{columns[0]}` and `{columns[1]}` may be the Aphasia Quotient")
    return {
        row["participant id"].lower(): {
            "subtype": subtype(row.get("wab type", "")),
            "aq": quotient(row[columns[0]]) if columns else None,
        }
        for row in rows
    }


def _wanted(column: str) -> bool:
    return column in ("participant id", "wab type") or bool(_QUOTIENT.search(column))
