"""When two spellings of a speaker are the same person. Norms, folds, labels and `erase` all ask here."""

import re
import unicodedata


def person_key(speaker: str) -> str:
    """`P01`, `p-01` and `P 1` are one person: case, separators and leading zeros don't count."""
    parts = re.findall(r"\d+|[^\W\d_]+", unicodedata.normalize("NFKC", speaker).casefold())
    return "-".join(part.lstrip("0") or "0" for part in parts) or speaker
