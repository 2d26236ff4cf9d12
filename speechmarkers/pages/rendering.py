"""The templates, and what they may call."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from speechmarkers.pages import comparison, timeline, wording
from speechmarkers.pages.folder import digest
from speechmarkers.scores import SCORES
from speechmarkers.scores.registry import Category, Score

_HERE = Path(__file__).parent
KEY_SCORES = """words words_per_second pauses_per_word pause_length_q50 fillers_per_word mattr_25
sentence_length acoustic_cer""".split()
"""What is shown first where there is no room for all."""


def template(name: str) -> Template:
    return _environment().get_template(f"{name}.html")


def design_digest() -> str:
    """Changes with any release that could change a page."""
    files = sorted([*_HERE.glob("*.py"), *_HERE.glob("templates/*")])
    scores = [(s.name, s.meaning, s.unit, s.category, s.impaired, s.by_length) for s in SCORES.values()]
    return digest(scores, *(file.read_text(encoding="utf-8") for file in files))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    formats = "number percent percentile signed silence clock span label counted listed".split()
    environment.filters |= {name: getattr(wording, name) for name in formats}
    environment.filters |= {
        "score_title": wording.title,
        "href": quote,
        "with_code": _with_code,
        "css_text": _css_text,
    }
    environment.globals |= {
        "SCORES": SCORES,
        "KEY_SCORES": KEY_SCORES,
        "CATEGORIES": comparison.by_category(),
        "RANGE": (comparison.LOW, comparison.HIGH),
        "UNMARKED": comparison.UNMARKED,
        "TIMELINE": (timeline.WIDTH, timeline.ROW),
        "score_number": wording.score_number,
        "score_heads": {name: _head(score) for name, score in SCORES.items()},
        "asset": _asset,
        "asset_hash": _asset_hash,
    }
    return environment


def _head(score: Score) -> tuple[Markup, Markup, str]:
    """What a score's row has on every page: its name and meaning, its unit, and which way is impaired."""
    name = Markup('<th scope="row">{}<small>{}</small></th>').format(wording.title(score.name), score.meaning)
    return (
        name,
        Markup("<small>{}</small>").format(score.unit),
        "" if score.category is Category.TOTAL else score.impaired.value,
    )


@cache
def _asset(name: str) -> Markup:
    """Each page holds its own style and script, so that it can be passed on alone."""
    text = (_HERE / "templates" / name).read_text(encoding="utf-8")
    return Markup(re.sub(r"^ *(//.*\n|/\*.*\*/\n|\n)?", "", text, flags=re.MULTILINE))


@cache
def _asset_hash(name: str) -> str:
    return base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()


def _css_text(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", lambda found: f"\\{ord(found[0]):06x}", text)


def _with_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
