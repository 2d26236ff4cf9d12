"""What AphasiaBank says of a person, as labels."""

import re

from speechmarkers.records import Label

CONTROL, NOT_APHASIC, UNKNOWN_TYPE = "control", "NotAphasicByWAB", "aphasia"
_TYPES = "Anomic Broca Wernicke Conduction Global TransMotor TransSensory Isolation".split()
_SUBTYPES = {name.lower(): name for name in [CONTROL, NOT_APHASIC, UNKNOWN_TYPE, *_TYPES]}

Labels = dict[str, Label]


def subtype(cell: str) -> str | None:
    return _SUBTYPES.get(re.sub(r"['’]s$|[\W_]", "", cell.lower()))


def quotient(cell: str) -> float | None:
    number = re.fullmatch(r"\d{1,3}([.,]\d+)?", cell.strip())
    return value if number and (value := float(number[0].replace(",", "."))) <= 100 else None


def header_labels(age: str, sex: str, group: str, custom: str) -> Labels:
    """From the fields of an @ID line. In other corpora the last may hold any number."""
    years = re.fullmatch(r"(\d{1,3})(?:;(\d{1,2})?.*)?", age)
    labels: Labels = {
        "age": round(int(years[1]) + int(years[2] or 0) / 12, 2) if years else None,
        "sex": sex.lower() or None,
    }
    if group and not subtype(group):
        return labels | {"group": group}
    return labels | {"subtype": subtype(group), "aq": quotient(custom)}


def combined(header: Labels, given: Labels) -> Labels:
    """What the user or the workbook gave goes before a transcript's header."""
    labels = given | header | {name: value for name, value in given.items() if value is not None}
    if labels.get("subtype") == UNKNOWN_TYPE and header.get("subtype"):
        labels["subtype"] = header["subtype"]
    if "subtype" in header and not labels.get("group"):
        kind = subtype(str(labels["subtype"]))
        labels["group"] = (
            CONTROL if kind == CONTROL else UNKNOWN_TYPE if kind not in (None, NOT_APHASIC) else None
        )
    return labels
