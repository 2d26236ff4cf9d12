"""AphasiaBank's tree: whose visit a transcript is, and what the results workbook adds."""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

from speechmarkers.corpora.diagnoses import CONTROL, Labels, group_named, quotient, subtype
from speechmarkers.corpora.grid import read_grid
from speechmarkers.corpora.headers import header_of, participant_labels
from speechmarkers.errors import UsageError
from speechmarkers.records import Recording

_PLACE = re.compile(
    r"(?:/english|aphasiabank[^/]*(?:/[^/]+)?|(?=/(?:non)?protocol/[^/]+/(?:controls?|pwa)/))"
    r"/(?P<above>(?:(?:aphasia|pwa|controls?|protocol|nonprotocol|group|script)/)+)"
    r"(?P<site>[^/]+)/(?P<below>(?:[^/]+/)*)",
    re.IGNORECASE,
)
_VISIT = re.compile(r"(.*\d)(?:([a-z])|-(\d{1,2}))", re.IGNORECASE)
_QUOTIENT = re.compile(r"(?<![a-z])aq(?![a-z])|aphasia\s+quotient")
_AGE_DIFFERENCE = 1.5
"""In years. Two transcripts of one visit whose ages differ by more are two people's."""


@dataclass(frozen=True)
class Place:
    site: str
    group: str | None
    """`control` or `aphasia`, where a folder above or below the site says so."""
    subfolders: tuple[str, ...]
    """The other folders below the site."""
    group_follows_site: bool

    @property
    def control(self) -> bool:
        return self.group == CONTROL


class _Visit(NamedTuple):
    file: str
    place: Place
    person: str
    number: int
    stem: str


def place_of(location: str) -> Place | None:
    if not (found := _PLACE.search(location)):
        return None
    above, below = (found[part].lower().split("/")[:-1] for part in ("above", "below"))
    groups = [group for group in map(group_named, [*above, *below]) if group]
    subfolders = tuple(name for name in below if not group_named(name))
    return Place(found["site"], groups[-1] if groups else None, subfolders, len(subfolders) < len(below))


def is_workbook(location: str) -> bool:
    return bool(re.fullmatch(r"english.results.data.*\.xlsx", posixpath.basename(location).lower()))


def described(recordings: list[Recording], workbook: str | None) -> list[Recording]:
    """Those of the tree get their person, site and visit, and a first visit the workbook's labels."""
    files = dict.fromkeys(recording.turns for recording in recordings if recording.turns)
    visits = {file: _visit(file, place) for file in files if (place := place_of(file))}
    results = _read_workbook(workbook) if workbook and visits else {}
    speakers = _speakers(list(visits.values()))
    found = []
    for recording in recordings:
        if visit := visits.get(recording.turns or ""):
            given = {name: value for name, value in recording.labels.items() if value is not None}
            labels = recording.labels | _labels(visit, results) | given
            recording = replace(recording, speaker=recording.speaker or speakers[visit.file], labels=labels)
        found.append(recording)
    return found


def _labels(visit: _Visit, results: dict[str, Labels]) -> Labels:
    site = visit.place.site
    labels: Labels = {"site": site, "visit": float(visit.number), "subtype": visit.place.group}
    if visit.number == 1 and not visit.place.control:
        names = (f"{site}{visit.stem}", f"{site}-{visit.stem}", visit.stem, visit.person)
        row = next((results[name.lower()] for name in names if name.lower() in results), {})
        # Where a control and a patient have one number, the row may be the other's.
        if not (row.get("subtype") == CONTROL and visit.place.group):
            labels |= row | {"subtype": row.get("subtype") or visit.place.group}
    return labels


def _visit(location: str, place: Place) -> _Visit:
    """The file `68-1` is someone else's at each site."""
    stem = posixpath.splitext(posixpath.basename(location))[0].lower()
    found = _VISIT.fullmatch(stem)
    person = found[1] if found else stem
    if not person.startswith(place.site.lower()[:3]):
        person = f"{place.site.lower()}-{person}"
    number = 1 if not found else int(found[3]) if found[3] else ord(found[2]) - ord("a") + 1
    return _Visit(location, place, person, number, stem)


def _speakers(visits: list[_Visit]) -> dict[str, str]:
    """By file. A site may number its controls, its patients and its cohorts each from 1."""
    patients = {visit.person for visit in visits if not visit.place.control}
    by_name = defaultdict(list)
    for visit in visits:
        # These get the prefix even with no namesake in sight, since a later call may bring one.
        numbered_apart = visit.place.group_follows_site or visit.stem[:1].isdigit()
        is_namesake = visit.place.control and (numbered_apart or visit.person in patients)
        by_name[f"control-{visit.person}" if is_namesake else visit.person].append(visit)
    speakers = {}
    for name, own in by_name.items():
        several = _are_several_people(own)
        for visit in own:
            speakers[visit.file] = "-".join([*visit.place.subfolders, name]) if several else name
    return speakers


def _are_several_people(visits: list[_Visit]) -> bool:
    """Subfolders may part cohorts, or one person's sessions. The sex and age in the headers tell which."""
    if len({visit.place.subfolders for visit in visits}) < 2:
        return False
    sexes, ages = set(), defaultdict(list)
    for visit in visits:
        labels = participant_labels(header_of(visit.file))
        sexes.add(labels.get("sex"))
        if isinstance(age := labels.get("age"), float):
            ages[visit.number].append(age)
    return len(sexes - {None}) > 1 or any(max(own) - min(own) > _AGE_DIFFERENCE for own in ages.values())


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
