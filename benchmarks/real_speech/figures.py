"""Each figure of the benchmark, from pairs of a clip and one system's result for it."""

import jiwer
import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from benchmarks.measures import boundary_errors, fluent_words, overlap


def word_edits(clip, result):
    """Both sides lose their fillers, immediate repeats and apostrophes, which one set lacks."""
    texts = (" ".join(fluent_words(text.replace("_", " "))) for text in (clip.text, result["text"]))
    found = jiwer.process_words(*(text.replace("'", "") for text in texts))
    return np.array([found.substitutions, found.deletions, found.insertions, len(found.references[0])])


def word_error_rate(pairs):
    substituted, deleted, inserted, total = sum(word_edits(*pair) for pair in pairs)
    return f"{(substituted + deleted + inserted) / total:.1%} ({deleted / total:.1%}, {inserted / total:.1%})"


def untranscribed(pairs):
    shares = np.array([result["untranscribed"] for _, result in pairs])
    foreign = sum(result["other_language"] for _, result in pairs)
    return f"{shares.mean():.1%}; {(shares >= 0.5).sum()}; {foreign}"


def disfluency(pairs, kind):
    true = np.array([clip.flags[kind] for clip, _ in pairs])
    found = np.array([kind in result["kinds"] for _, result in pairs])
    return _f1((true & found).sum(), found.sum(), true.sum())


def pauses(pairs):
    """A pause is found if one of the system's covers more than half of it."""
    errors, found, true = [], 0, 0
    for clip, result in pairs:
        spare = list(result["pauses"])
        found, true = found + len(spare), true + len(clip.pauses)
        for start, end in clip.pauses:
            covering = [pause for pause in spare if overlap(pause, (start, end)) > (end - start) / 2]
            if covering:
                spare.remove(covering[0])
                errors.append(abs(covering[0][1] - covering[0][0] - (end - start)))
    return f"{_f1(len(errors), found, true)}; {np.mean(errors) * 1000:.0f} ms"


def boundaries(pairs):
    errors = [
        error for clip, result in pairs for error in boundary_errors(clip.words, result["words"]).values()
    ]
    return f"{np.mean(np.abs(errors)) * 1000:.0f} ms ({len(errors)} words)"


def who_speaks(pairs):
    counted = sum(len(result["voices"]) == len({turn[0] for turn in clip.turns}) for clip, result in pairs)
    right, total = np.array([_words_to_the_right_speaker(*pair) for pair in pairs]).T
    return f"{counted} of {len(pairs)}; {right.sum() / total.sum():.0%}; {(right / total).min():.0%}"


def _words_to_the_right_speaker(clip, result):
    """With each voice matched to one speaker. Words that lie in nobody's turn are left out."""
    speakers = sorted({speaker for speaker, _, _ in clip.turns})
    shared, total = np.zeros((len(result["voices"]), len(speakers))), 0
    for voice, words in enumerate(result["voices"]):
        for word in words:
            speaking = {speaker for speaker, *turn in clip.turns if turn[0] <= sum(word) / 2 <= turn[1]}
            shared[voice] += [speaker in speaking for speaker in speakers]
            total += bool(speaking)
    return shared[linear_sum_assignment(shared, maximize=True)].sum(), total


def agreement_with_experts(pairs, score):
    """Pearson's r between each speaker's mean score and mean rating."""
    rows = [(clip.speaker, clip.rating, result["scores"][score]) for clip, result in pairs]
    means = pd.DataFrame(rows, columns=["speaker", "rating", "score"]).groupby("speaker").mean()
    return f"{means.rating.corr(means.score):+.2f}"


def _f1(right, found, true):
    return f"{2 * right / (found + true):.2f} ({right / true:.2f}, {right / max(found, 1):.2f})"
