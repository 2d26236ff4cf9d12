"""What AphasiaBank says of a person, as labels."""

import re

from speechmarkers.records import Label

CONTROL, NOT_APHASIC, UNKNOWN_TYPE = "control", "NotAphasicByWAB", "aphasia"
_TYPES = "Anomic Broca Wernicke Conduction Global TransMotor TransSensory Isolation".split()
_SUBTYPES = {name.lower(): name for name in [CONTROL, NOT_APHASIC, UNKNOWN_TYPE, *_TYPES]}
_SUBTYPES |= {
    "transcorticalmotor": "TransMotor",
    "transcorticalsensory": "TransSensory",
    "mixedtranscortical": "Isolation",
    "nabw": NOT_APHASIC,
}
_GROUPS = {
    CONTROL: re.compile(r"((healthy|young|old|older)\W?)?controls?|healthy|neurotypical|hc|nc|nbi|ctrl"),
    UNKNOWN_TYPE: re.compile(r"aphasia|aphasic|pwas?|iwas?|patients?"),
}
"""As the sites name their folders, and code their groups."""
_OTHER_DIAGNOSES = re.compile(r"mci|wnl|(probable|possible)?ad|dementia|tbi|rhd")
"""Groups of TalkBank's other banks, which have the same tree, and another test's score in the AQ's field."""
_LOWEST_CONTROL_AQ = 80
"""The WAB's cut-off for aphasia is 93.8. A control's number far below that is something else."""
_CUSTOM = "@ID custom field"
"""Carries a number from a header to `combined`, which knows whether it is an AQ. It never becomes a label."""

Labels = dict[str, Label]


def subtype(cell: str) -> str | None:
    return _SUBTYPES.get(re.sub(r"['’]s$|[\W_]", "", cell.lower()))


def group_named(name: str) -> str | None:
    """`control` or `aphasia`, if a folder's name or a group's code stands for one of them."""
    return next((group for group, names in _GROUPS.items() if names.fullmatch(name.lower())), None)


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
        return labels | {"group": group, _CUSTOM: quotient(custom)}
    return labels | {"subtype": subtype(group), "aq": quotient(custom)}


def combined(header: Labels, given: Labels) -> Labels:
    """What the user or the workbook gave goes before a transcript's header."""
    if _CUSTOM in header:
        header = _with_own_code(header, given)
    labels = given | header | {name: value for name, value in given.items() if value is not None}
    if labels.get("subtype") == UNKNOWN_TYPE and header.get("subtype"):
        labels["subtype"] = header["subtype"]
    if "subtype" in header and not labels.get("group"):
        kind = subtype(str(labels["subtype"]))
        labels["group"] = (
            CONTROL if kind == CONTROL else UNKNOWN_TYPE if kind not in (None, NOT_APHASIC) else None
        )
    aq = labels.get("aq")
    if labels.get("subtype") == CONTROL and given.get("aq") is None and isinstance(aq, float):
        labels["aq"] = aq if aq >= _LOWEST_CONTROL_AQ else None
    return labels


def _with_own_code(header: Labels, given: Labels) -> Labels:
    """A header whose group is no subtype. In AphasiaBank's tree, it is a code of the site's own."""
    labels = {name: value for name, value in header.items() if name != _CUSTOM}
    code = str(header["group"])
    in_the_tree = given.keys() >= {"site", "visit", "subtype"}
    if not in_the_tree or _OTHER_DIAGNOSES.fullmatch(code.lower()):
        return labels
    kind = group_named(code)
    known = kind or given["subtype"]
    return labels | {
        "group": None if known else code,
        "group_code": code,
        "subtype": kind,
        "aq": header[_CUSTOM],
    }
