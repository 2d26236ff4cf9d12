"""The pages in Chromium, opened from the disk."""

import re
import shutil
from pathlib import Path

import pytest

from speechmarkers import report
from speechmarkers.pages.study_page import FIRST_ROWS
from tests.cohorts import cohort
from tests.report_runs import CHROMIUM, SECONDS, SPOKEN, chromium, pitch, spoken_run, words_of, write_sound

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
AWKWARD = "é #1 [a] 50%25?"
PLAYED = "a => [...Array(a.played.length).keys()].map(n => [a.played.start(n), a.played.end(n)])"


@pytest.fixture(scope="module")
def browser():
    with chromium() as found:
        yield found


@pytest.fixture
def page(browser):
    """Fails the test on a script's error, a breach of the page's own policy, or a request to any server."""
    page, faults = browser.new_page(offline=True), []
    page.set_default_timeout(15_000)
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on("request", lambda request: re.match("file|data|blob", request.url) or faults.append(request.url))
    yield page
    page.close()
    assert faults == []


def one_recording(folder, name=f"{AWKWARD}.wav", signs=(1,)):
    sound = write_sound(folder / "my audio" / name, signs)
    return spoken_run(
        folder / "run", cohort({"control": 1}).assign(id=AWKWARD, duration=SECONDS), files=[sound]
    )


def open_recording(page, run):
    page.goto((run / "report/index.html").as_uri())
    page.click("#recordings tbody a")


def played(page):
    """Waits for the sound to stop by itself."""
    for _ in range(300):
        if page.eval_on_selector("audio", "a => a.paused && a.played.length > 0"):
            return page.eval_on_selector("audio", PLAYED)
        page.wait_for_timeout(50)
    pytest.fail("nothing played, or it never stopped")


def assert_plays_the_word(page, word="sat."):
    *_, start, end, _ = next(spoken for spoken in SPOKEN if spoken[0] == word)
    page.get_by_role("button", name=word).click()
    ((since, until),) = played(page)
    assert since == pytest.approx(start, abs=0.01)
    # A busy machine stops late, but not as late as the next word.
    assert end <= until < end + 1


def test_a_click_on_a_word_plays_that_word(page, tmp_path):
    report(run := one_recording(tmp_path))
    open_recording(page, run)
    assert_plays_the_word(page)


def test_the_keyboard_plays_words_and_sentences_and_the_transcript_is_one_tab_stop(page, tmp_path):
    report(run := one_recording(tmp_path))
    open_recording(page, run)
    page.focus("#lines [tabindex='0']")
    for key in ["ArrowDown", "ArrowRight", "ArrowRight", "ArrowLeft", "Enter"]:
        page.keyboard.press(key)
    assert page.inner_text(":focus") == "Umbrella"
    assert played(page)[0][0] == pytest.approx(4.4, abs=0.01)
    assert page.locator("#lines [tabindex='0']").count() == 1
    for key in ["Home", "Shift+Enter"]:
        page.keyboard.press(key)
    # A word is lit as soon as it is asked for, which may be before any of it has sounded.
    while page.eval_on_selector("audio", "a => !a.paused && a.played.start(0) > 4"):
        page.wait_for_timeout(20)
    page.keyboard.press("Escape")
    assert played(page)[0][0] == pytest.approx(0.5, abs=0.01)


def test_a_click_on_the_timeline_plays_from_there(page, tmp_path):
    report(run := one_recording(tmp_path))
    open_recording(page, run)
    page.wait_for_selector(".playable")
    page.click("#timeline > svg path.unintelligible")
    assert played(page)[0][0] == pytest.approx(5.2, abs=0.03)


@pytest.mark.parametrize("moved", ["run and audio", "run and audio, reported again", "run"])
def test_the_link_survives_a_move(page, tmp_path, moved):
    report(run := one_recording(tmp_path / "old"))
    target = tmp_path / "some/new place"
    shutil.move(*((run, target / "run") if moved == "run" else (run.parent, target)))
    if moved.endswith("again"):
        report(target / "run")
    open_recording(page, target / "run")
    assert_plays_the_word(page)


@pytest.mark.parametrize("name", ["a.wav", "a.wma"])
def test_audio_that_cannot_be_played_is_said_so_and_a_copy_can_be_picked(page, tmp_path, name):
    report(run := one_recording(tmp_path, name))
    copy = (tmp_path / "my audio" / name).rename(tmp_path / "copy.wav")
    open_recording(page, run)
    page.wait_for_selector("[role=status]:has-text('--embed-audio')")
    assert not page.is_visible("#how") and not page.is_visible("audio")
    page.set_input_files("input[type=file]", copy)
    assert_plays_the_word(page)


def test_another_recording_in_its_place_is_noticed(page, tmp_path):
    write_sound(tmp_path / "sound.wav")
    report(run := spoken_run(tmp_path / "run", cohort({"control": 1}).assign(duration=60.0)))
    open_recording(page, run)
    assert "may not match" in page.inner_text(".playable [role=status]")


def test_embedded_audio_plays_alone_on_the_words_clock_though_a_channel_is_inverted(page, tmp_path):
    report(run := one_recording(tmp_path / "site", "a.wma", signs=(1, -1)), embed_audio=True)
    alone = Path(shutil.move(next((run / "report/recordings").iterdir()), tmp_path / "page.html"))
    shutil.rmtree(tmp_path / "site")
    page.goto(alone.as_uri())
    assert_plays_the_word(page)
    samples = page.evaluate("""async () => {
        const text = atob(document.querySelector("source").src.split(",")[1]);
        const bytes = Uint8Array.from(text, (letter) => letter.charCodeAt(0));
        const sound = await new OfflineAudioContext(1, 1, 16000).decodeAudioData(bytes.buffer);
        return [...sound.getChannelData(0).slice(2.45 * 16000, 3 * 16000)];
    }""")
    loud = [place for place, sample in enumerate(samples) if abs(sample) > 0.05]
    assert [2.45 + loud[0] / 16000, 2.45 + loud[-1] / 16000] == pytest.approx([2.5, 2.9], abs=0.01)
    cycles = sum(samples[place] < 0 <= samples[place + 1] for place in range(loud[0], loud[-1]))
    assert cycles / 0.4 == pytest.approx(pitch(4), rel=0.03)


def test_users_text_stays_text_and_every_id_has_its_own_page(page, tmp_path):
    markup = "</title></script><img src=x><!--player--><!--copy-->\"'{{ 7 * 7 }}"
    ids = [markup, "../../up", "a/b", "a++b", "A/B", "index", "javascript:alert(1)", "=SUM(A1)", "é/" * 200]
    rows = cohort({"control": len(ids)}).assign(id=ids, group=markup, speaker=markup, warning=markup)
    words = [word for id in ids for word in words_of(id, [(markup, "word", "x", 1, 2, 0)], task=markup)]
    run = spoken_run(tmp_path / "run", rows.assign(duration=SECONDS, **{markup: markup}), words=words)
    write_sound(tmp_path / "sound.wav")
    page.goto(Path(report(run, embed_audio=True).index).as_uri())
    assert page.locator("img").count() == 0
    links = page.eval_on_selector_all("#recordings tbody a", "links => links.map(link => link.href)")
    for id, link in zip(ids, links, strict=True):
        page.goto(link)
        assert (page.inner_text("h1"), page.inner_text("#lines .unclear")) == (id, markup)
        assert (page.locator("img").count(), page.locator("audio").count()) == (0, 1)
    assert len(list(tmp_path.rglob("*.html"))) == len(list(run.glob("report/recordings/*"))) + 1


def test_the_table_sorts_and_finds_among_all_rows_shown_or_not(page, tmp_path):
    rows = cohort({"control": FIRST_ROWS, "Broca": 5})
    rows.loc[FIRST_ROWS + 1 :, "words_per_second"] = [100.0, -2.0, float("nan"), 0.5]
    page.goto(Path(report(spoken_run(tmp_path / "run", rows)).index).as_uri())

    def shown():
        return page.locator("#recordings tbody tr:visible th").all_inner_texts()

    assert shown() == list(rows.id[:FIRST_ROWS])
    heading = page.get_by_role("button", name="Words per second")
    heading.press("Enter")
    assert shown()[:2] == ["p202a", "p204a"]
    heading.click()
    assert shown()[0] == "p201a"
    assert page.inner_text("[aria-sort=descending]") == "Words per second"
    page.get_by_role("button", name="Show all").click()
    assert shown()[-3:] == ["p204a", "p202a", "p203a"]
    page.fill("input[type=search]", "broca P20")
    assert sorted(shown()) == list(rows.id[FIRST_ROWS:])


def test_on_paper_nothing_is_cut_off_and_no_control_shows(page, tmp_path):
    rows = cohort({"control": 2}, visits=2).assign(duration=SECONDS)
    tasks = rows.loc[rows.index.repeat(12)].assign(task=[f"Important_Event_{n}" for n in range(12)] * 4)
    write_sound(tmp_path / "sound.wav")
    report(run := spoken_run(tmp_path / "run", rows, tasks=tasks))
    page.emulate_media(media="print")
    # A4 inside the margins: across for the study, upright for a recording.
    for name, width in [("index.html", 1009), ("recordings/p000a.html", 680)]:
        page.set_viewport_size({"width": width, "height": 900})
        page.goto((run / "report" / name).as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("audio:visible, input:visible, nav:visible").count() == 0
        assert page.is_visible(".caution")
        assert page.pdf().startswith(b"%PDF")
