"""How many people speak, and who says each phrase, from the phrases' voiceprints."""

import math
from itertools import combinations

import numpy as np

MOST_VOICES = 4
_RELIABLE_SECONDS, _USABLE_SECONDS, _RELIABLE_VARIETY = 0.6, 0.4, 0.65
"""The print of a shorter phrase, or of a filler, tells more of its sounds than of its speaker."""
_FLAT_SPEECH_SECONDS, _FLAT_SPEECH_VARIETY = 0.9, 3.5
"""A phrase this long and varied is no filler, however much livelier the other speaker's are."""
_ALIKE, _ALIKE_IF_FEW, _DOUBT, _DOUBT_IF_SHORT = 0.89, 0.935, 0.22, 0.1
"""These and the limits below were chosen on the recordings of `benchmarks.speakers`."""
_TIGHTEST = 0.7
"""Phrases more alike than this are the same words said again, which is no evidence of another voice."""
_CLEAR_GAP, _DOUBT_IF_BLURRED = 5.8, 0.06
"""In standard deviations. A voice put on for a story shades into the teller's own; two people's don't."""
_NEARLY = 0.025
_THIRD_SHARE = 0.03
_SEEDS = 12
_SHARPNESS = 60
_CHANGE, _CHANGE_AFTER_A_GAP = 3.0, 1.0


def tell_apart(prints: np.ndarray, times: np.ndarray, variety: np.ndarray) -> np.ndarray:
    """Each phrase's voice, numbered from 0 as they first speak."""
    seconds = times[:, 1] - times[:, 0]
    groups = _groups(_reliable(seconds, variety), prints, seconds)
    if len(groups) == 1:
        # Someone who only names pictures, or only asks "And this?", has no long phrases, and a muffled
        # voice has no varied ones.
        groups = _groups(usable(seconds, variety), prints, seconds)
    if len(groups) == 1:
        return np.zeros(len(prints), int)
    for _ in range(2):
        voices = _smoothed(_likeness(prints, prints * seconds[:, None], groups), times)
        groups = [found for voice in range(len(groups)) if len(found := np.flatnonzero(voices == voice))]
    return renumbered(voices)


def near_miss(prints: np.ndarray, times: np.ndarray, variety: np.ndarray) -> float | None:
    """When a voice first speaks that falls just short of being a second person's."""
    seconds = times[:, 1] - times[:, 0]
    halves = _split(_reliable(seconds, variety), prints, seconds, 0, _NEARLY)
    return float(times[min(halves, key=len)[0], 0]) if halves else None


def renumbered(voices: np.ndarray) -> np.ndarray:
    """From 0, as they first speak."""
    order = list(dict.fromkeys(voices.tolist()))
    return np.array([order.index(voice) for voice in voices], int)


def usable(seconds: np.ndarray, variety: np.ndarray) -> np.ndarray:
    """The phrases whose prints tell something of their speaker."""
    flat_speech = np.flatnonzero((seconds >= _FLAT_SPEECH_SECONDS) & (variety >= _FLAT_SPEECH_VARIETY))
    return np.union1d(_reliable(seconds, variety, _USABLE_SECONDS), flat_speech)


def similarity(one: np.ndarray, other: np.ndarray, prints: np.ndarray, seconds: np.ndarray) -> float:
    """The likeness between two groups of phrases, as a share of that within each: about 1 for one person."""
    means, within = [], []
    for group in (one, other):
        weights = seconds[group] / seconds[group].sum()
        means.append(weights @ prints[group])
        within.append(min((means[-1] @ means[-1] - weights @ weights) / (1 - weights @ weights), _TIGHTEST))
    return float(means[0] @ means[1] / math.sqrt(max(within[0] * within[1], 1e-6)))


def _groups(phrases: np.ndarray, prints: np.ndarray, seconds: np.ndarray) -> list[np.ndarray]:
    """Splits the phrases in two, and each part again, for as long as the parts are different people's."""
    groups: list[np.ndarray] = []
    pending = [phrases]
    while pending:
        group = pending.pop(0)
        count = len(groups) + len(pending) + 1
        least = _THIRD_SHARE * seconds[phrases].sum() if count > 1 else 0
        if count < MOST_VOICES and (halves := _split(group, prints, seconds, least)):
            pending += halves
        else:
            groups.append(group)
    return _merged(groups, prints, seconds)


def _reliable(seconds: np.ndarray, variety: np.ndarray, shortest: float = _RELIABLE_SECONDS) -> np.ndarray:
    long = seconds >= shortest
    usual = np.quantile(variety[long], 0.75) if long.any() else 0
    return np.flatnonzero(long & (variety >= _RELIABLE_VARIETY * usual))


def _likeness(prints: np.ndarray, weighted: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
    """Each print's cosine with each group's mean, from which its own share is left out."""
    columns = []
    for group in groups:
        total, own = weighted[group].sum(axis=0), np.zeros(len(prints))
        own[group] = np.linalg.norm(weighted[group], axis=1)
        product = prints @ total
        length = np.sqrt(np.maximum(total @ total - 2 * own * product + own**2, 1e-6))
        columns.append((product - own) / length)
    return np.column_stack(columns)


def _excess(one: np.ndarray, other: np.ndarray, prints: np.ndarray, seconds: np.ndarray) -> float:
    """Below 0 for two people: the groups' similarity, less the most that two people's may be."""
    # A few phrases, or short ones, are alike by chance: the more so, the more there were to pick from.
    choice = math.sqrt(max(math.log(len(one) + len(other), 70), 1))
    doubt = _DOUBT * choice / math.sqrt(min(seconds[one].sum(), seconds[other].sum()))
    doubt += _DOUBT_IF_SHORT * max(1.1 - min(seconds[one].mean(), seconds[other].mean()), 0)
    blur = _DOUBT_IF_BLURRED * min(max(_CLEAR_GAP - _gap(one, other, prints, seconds), 0), 1.2)
    return blur + similarity(one, other, prints, seconds) - min(_ALIKE, _ALIKE_IF_FEW - doubt)


def _gap(one: np.ndarray, other: np.ndarray, prints: np.ndarray, seconds: np.ndarray) -> float:
    """How far apart the groups lie on the line between them."""
    both = np.concatenate([one, other])
    sides = np.split(np.arange(len(both)), [len(one)])
    likeness = _likeness(prints[both], prints[both] * seconds[both, None], sides)
    first, second = np.split(likeness[:, 0] - likeness[:, 1], [len(one)])
    spread = (first.var() * len(first) + second.var() * len(second)) / max(len(both) - 2, 1)
    return float((first.mean() - second.mean()) / math.sqrt(spread + 1e-9))


def _split(
    group: np.ndarray, prints: np.ndarray, seconds: np.ndarray, least: float, limit: float = 0
) -> list[np.ndarray]:
    """The two most unlike parts, if they are two people. One may say little, so odd phrases are seeds."""
    if len(group) < 5:
        return []
    own, weighted = prints[group], prints[group] * seconds[group, None]
    odd = np.argsort(own @ weighted.sum(axis=0))
    best, found = limit, []
    for seed in sorted({*odd[:_SEEDS], *odd[:: len(odd) // _SEEDS + 1]}):
        apart = _grown(np.isin(np.arange(len(own)), np.argsort(-own @ own[seed])[:2]), own, weighted)
        halves = [group[apart], group[~apart]]
        enough = all(len(half) > 1 and seconds[half].sum() >= least for half in halves)
        if enough and (excess := _excess(halves[0], halves[1], prints, seconds)) < best:
            best, found = excess, halves
    return found


def _grown(apart: np.ndarray, prints: np.ndarray, weighted: np.ndarray) -> np.ndarray:
    for _ in range(10):
        likeness = _likeness(prints, weighted, [np.flatnonzero(~apart), np.flatnonzero(apart)])
        before, apart = apart, likeness[:, 1] > likeness[:, 0]
        if min(apart.sum(), (~apart).sum()) < 2 or (before == apart).all():
            break
    return apart


def _merged(groups: list[np.ndarray], prints: np.ndarray, seconds: np.ndarray) -> list[np.ndarray]:
    """An early split may have dealt one person's phrases to both sides."""
    for one, other in combinations(range(len(groups)), 2):
        if _excess(groups[one], groups[other], prints, seconds) >= 0:
            rest = [group for at, group in enumerate(groups) if at not in (one, other)]
            return _merged([*rest, np.concatenate([groups[one], groups[other]])], prints, seconds)
    return groups


def _smoothed(likeness: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The likeliest voice of each phrase, given that speakers seldom change, least of all in one breath."""
    evidence = _SHARPNESS * likeness * np.sqrt(np.minimum(times[:, 1] - times[:, 0], 1))[:, None]
    change = np.where(times[1:, 0] - times[:-1, 1] > 0.15, _CHANGE_AFTER_A_GAP, _CHANGE)
    best = evidence.copy()
    for at, cost in enumerate(change):
        best[at + 1] += np.maximum(best[at], best[at].max() - cost)
    voices = best.argmax(axis=1)
    for at in range(len(change) - 1, -1, -1):
        if best[at, voices[at + 1]] >= best[at].max() - change[at]:
            voices[at] = voices[at + 1]
    return voices
