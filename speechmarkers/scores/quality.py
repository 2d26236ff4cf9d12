"""What about a recording should make a reader doubt its scores."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from speechmarkers.config import Config
from speechmarkers.languages import named
from speechmarkers.records import Annotation, Kind, Quality, Survey
from speechmarkers.scores.sample import Sample

CLIPPED = 0.02
NOISY_DB = 12
UNTRANSCRIBED = 0.1
FOREIGN = 0.3
"""From this share of speech in another language on, nothing is scored."""
NO_SPEECH = "no speech was found"


def assess(
    survey: Survey | None, annotations: list[Annotation], sample: Sample, unusable: int, config: Config
) -> Quality:
    words, dropped = len(sample.words), sum(annotation.dropped for annotation in annotations)
    unsaid = sum(annotation.unsaid for annotation in annotations)
    clipping = survey.clipping if survey else None
    spoken = sample.spoken_seconds
    heard = [
        (part.speech_to_noise, len(part.words)) for part in annotations if part.speech_to_noise is not None
    ]
    noise = sum(ratio * weight for ratio, weight in heard) / max(sum(weight for _, weight in heard), 1)
    unintelligible = sum(token.seconds for token in sample.of_kind(Kind.UNINTELLIGIBLE))
    languages: Counter[str] = Counter()
    for annotation in annotations if config.check_language else []:
        languages.update(annotation.languages)
    foreign = min(languages.total() / (spoken or 1), 1) if sample.tokens else 0
    language = max(languages, key=languages.__getitem__, default=None)
    quality = Quality(
        speech_found=bool(sample.tokens),
        clipping=clipping,
        speech_to_noise=noise if spoken and any(weight for _, weight in heard) else None,
        untranscribed=unintelligible / spoken if survey and spoken else None,
        words_dropped=dropped + unsaid,
        too_short=words < config.chunk_words,
        other_language=language if foreign >= FOREIGN else None,
        utterances_unusable=unusable,
    )
    if not foreign:
        return replace(quality, warning=" ".join(_doubts(quality, words, unsaid)) or None)
    seems = named(language or "")
    found = f"About {foreign:.0%} of the speech is not {config.spoken.name} (it seems to be {seems}), so"
    if quality.other_language:
        return replace(quality, warning=f"{found} it is not scored.")
    doubts = [f"{found} the scores may show impairment that isn't there.", *_doubts(quality, words, unsaid)]
    return replace(quality, warning=" ".join(doubts))


def _doubts(quality: Quality, words: int, unsaid: int) -> Iterator[str]:
    if not quality.speech_found:
        yield f"{NO_SPEECH.capitalize()}."
    if unsaid:
        yield (
            f"The text and the audio differ: {unsaid} words of the text have no speech under them, "
            "and are left out."
        )
    if count := quality.utterances_unusable:
        lost = "timing scores leave them out" if quality.clipping is None else "they are not scored"
        yield f"{count} of the participant's utterances have no usable time bullet, so {lost}."
    if quality.clipping and quality.clipping >= CLIPPED:
        yield f"{quality.clipping:.0%} of the speech is clipped, so pronunciation may look worse than it is."
    if (noise := quality.speech_to_noise) is not None and noise < NOISY_DB:
        yield f"Speech is only {noise:.0f} dB above the noise, so pronunciation and pauses may look worse."
    if (share := quality.untranscribed or 0) >= UNTRANSCRIBED:
        yield f"{share:.0%} of the speech could not be transcribed, so scores of words cover only the rest."
    if quality.too_short and quality.speech_found:
        yield (
            f"The sample is short (words: {words}), so the scores are rough, and those of vocabulary that "
            "depend on length can't be compared with longer samples'."
        )
