"""The page in a real browser."""

import json
import re
import threading
from collections import Counter

import pytest
from invented import audit, by_rule, english_reviews, fires_on
from playwright.sync_api import expect
from serving import complaint, sentiment, serving
from toys import additive

import whyword
from whyword.audits.store import JUDGEMENTS, REQUIRED
from whyword.data.reader import Dataset
from whyword.explorer.open_audit import OpenAudit

HOSTILE = '<img src=x onerror="document.title=1"></script><b>'
expect.set_options(timeout=30_000)


def data_of(texts, labels, **columns):
    return Dataset(texts, labels, None, None, len(texts), [], list(range(len(texts))), None, columns)


@pytest.fixture
def page(browser):
    """It fails the test on a script's error, a breach of the policy, or a request to another machine."""
    tab = browser.new_page()
    faults = []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda message: "Failed to load" in message.text or faults.append(message.text))
    tab.on("request", lambda sent: re.match(r"(blob:)?http://127|file:", sent.url) or faults.append(sent.url))
    yield tab
    tab.close()
    assert not faults


def wait_for_colours(page):
    expect(page.locator(".which-method").last).to_contain_text("Better method")


@pytest.mark.chromium
def test_by_keyboard_a_word_after_emoji_is_replaced_compared_kept_through_a_reload_and_saved(explore, page, tmp_path):
    page.goto(explore().address)
    expect(page.locator("#first")).to_be_focused()
    page.keyboard.insert_text("😀👩‍👩‍👧 great 𝒳 film")
    wait_for_colours(page)
    expect(page.locator(".reason")).to_contain_text(re.compile(r'^The model says good \(68%\).* "great"'))
    # Past the target and the switch for pairs, the words are one stop.
    for key in ["Tab"] * 4 + ["Enter", "Shift+Tab", "ArrowRight", "ArrowRight", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#replacement")).to_have_value("great")
    page.keyboard.insert_text("awful")
    page.keyboard.press("Enter")
    expect(page.locator("#first")).to_have_value("😀👩‍👩‍👧 awful 𝒳 film")
    change = 'With "awful" in place of "great", the answer changes from good to bad: good goes from 68% to 23%.'
    expect(page.locator(".change")).to_have_text(change)
    wait_for_colours(page)
    expect(page.locator(":focus")).to_have_text("awful")
    for key in ("End", "Enter", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#first")).to_have_value("😀👩‍👩‍👧 awful 𝒳")
    page.fill("#first", "typed since")
    page.click("#undo")
    page.click("#redo")
    expect(page.locator("#first")).to_have_value("typed since")
    page.click("#undo")
    page.select_option("#target", "good")
    page.click("#stress")
    expect(page.locator(".trials")).to_be_visible()

    page.reload()
    expect(page.locator(".change")).to_have_text(change)
    expect(page.locator(".reason")).to_contain_text("not good (23%)")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "saved.html")
    page.goto((tmp_path / "saved.html").as_uri())
    shown = page.inner_text("main")
    assert change in shown and "not good (23%)" in shown and "In capitals" in shown
    assert not re.search("quer|lime|omission|auto", shown)


def test_a_late_answer_is_never_shown_and_each_failure_is_said_and_keeps_the_text(explore, page):
    has_begun, may_go_on = threading.Event(), threading.Event()

    def moody(texts):
        if texts == ["great"]:
            has_begun.set()
            may_go_on.wait(30)
        assert "boom" not in texts, "out of order"
        return additive(texts)

    explorer = explore(whyword.load(moody, classes=["bad", "good"]))
    page.goto(explorer.address)
    page.fill("#first", "good")
    wait_for_colours(page)
    page.fill("#first", "great")
    expect(page.locator(".decision")).to_have_text("…")
    assert not page.locator("#verdicts .shade").count()
    assert has_begun.wait(30)
    page.fill("#first", "awful")
    page.evaluate("""() => {
        window.shown = new Set();
        new MutationObserver(() => shown.add(document.querySelector(".decision").textContent))
            .observe(verdicts, { childList: true });
    }""")
    may_go_on.set()
    wait_for_colours(page)
    assert set(page.evaluate("[...shown]")) - {"…"} == {"bad 77%"}

    page.reload()
    wait_for_colours(page)
    for text, message in (("x" * 50_001, "50,001 characters"), ("boom", "out of order")):
        # In Firefox, `fill` would press a key for each character.
        page.locator("#first").evaluate("(field, text) => (field.value = text)", text)
        page.dispatch_event("#first", "input")
        expect(page.locator("#verdicts [role=alert]")).to_contain_text(message)
        assert page.input_value("#first") == text

    explorer.stop()
    page.fill("#first", "typed meanwhile")
    expect(page.locator("#connection")).to_contain_text("has stopped")
    restarted = explore(port=explorer.port)
    expect(page.locator("#connection")).to_contain_text("started anew")
    page.goto(restarted.address)
    expect(page.locator("#first")).to_have_value("typed meanwhile")


@pytest.mark.chromium
@pytest.mark.parametrize("late", ["explore.js", "editor.js"])
def test_a_page_that_is_still_loading_takes_no_keys_and_loses_no_kept_text(explore, page, late):
    page.goto(explore().address)
    page.fill("#first", "awful")
    held = []
    page.route(f"**/{late}", lambda route: held.append(route))
    page.reload(wait_until="commit")
    while not held:
        page.wait_for_timeout(10)
    page.click("#first", force=True)
    page.keyboard.type("?")
    assert page.input_value("#first") == "" and page.is_disabled("#is-pair")
    held[0].continue_()
    expect(page.locator("#first")).to_be_focused()
    page.keyboard.type("!")
    expect(page.locator("#first")).to_have_value("awful!")


def test_rejecting_a_group_shows_its_members_first_and_stores_them_all(explore, page, tmp_path):
    model = whyword.load(by_rule(lambda text: "yankee" in text), classes=["bad", "good"])
    texts, labels = english_reviews(120)
    texts = [text.replace("splendid", "yankees" if row % 4 < 2 else "yankee") for row, text in enumerate(texts)]
    audit(model, texts, labels, out=tmp_path, budget=1500)
    page.goto(explore(model, audit=OpenAudit(tmp_path)).address)
    finding = page.locator("#findings li", has_text="yankees").first
    expect(finding.locator(".tag")).to_have_text("good")
    expect(finding.locator(".example mark")).to_contain_text("yankee")

    finding.get_by_role("button", name="Reject", exact=True).click()
    assert sorted(finding.locator("code").all_inner_texts()) == ["yankee", "yankees"]
    assert not (tmp_path / JUDGEMENTS).exists()
    finding.get_by_role("button", name="Reject all 2").click()
    expect(finding.locator("[aria-pressed=true]")).to_be_visible()
    assert sorted(json.loads((tmp_path / JUDGEMENTS).read_text())["reject"]) == ["yankee", "yankees"]
    finding.locator("[aria-pressed=true]").click()
    expect(finding.locator("[aria-pressed=true]")).to_have_count(0)
    assert json.loads((tmp_path / JUDGEMENTS).read_text())["reject"] == []


@pytest.mark.chromium
def test_on_a_dark_phone_hostile_data_stays_text_and_the_audit_takes_a_verdict_and_a_case(explore, page, tmp_path):
    classes = [f"no{HOSTILE}", "yes"]
    model, other = (whyword.load(fires_on(cue), classes=classes) for cue in ("splendid", "dreadful"))
    model.name = HOSTILE
    texts, labels = english_reviews(40)
    texts[0] = f"splendid {HOSTILE}\r\n\u202e{'w' * 200}"
    audit(model, texts, labels, out=tmp_path, budget=300)
    data = data_of(texts, list(map(str, labels)), **{HOSTILE: [HOSTILE] * 40})
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 800})
    explorer = explore(model, other, data=data, training=data, audit=OpenAudit(tmp_path))
    page.goto(explorer.address)

    page.select_option("[name=outcome]", "wrong")
    page.select_option("[name=column]", HOSTILE)
    expect(page.locator("#row-count")).to_have_text("1 of 40 texts")
    page.click("#row-list .entry")
    wait_for_colours(page)
    expect(page.locator(".decision bdi")).to_have_text(["yes", classes[0]])
    expect(page.locator("#similar .entry").first).to_contain_text("The same text")
    page.click("#flip")
    expect(page.locator("#flips del").first).to_contain_text("splendid")
    page.click("#add-case")
    expect(page.locator("#case-state")).to_contain_text("Kept as no<img")
    page.get_by_role("button", name="Reject").first.dblclick(delay=100)
    expect(page.locator("[aria-pressed=true]")).to_be_focused()
    assert json.loads((tmp_path / REQUIRED).read_text()) == {"text": texts[0], "label": classes[0]}
    assert json.loads((tmp_path / JUDGEMENTS).read_text())["reject"] == ["splendid"]

    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 28)"
    assert page.evaluate("document.documentElement.scrollWidth") == 390 and not page.locator("img").count()
    with page.expect_download() as download:
        page.click("#save")
    saved = download.value.path().read_text(encoding="utf-8")
    assert "<img" not in saved and saved.count("is wrong.") == 1

    explorer.stop()
    page.fill("[name=search]", "dreadful")
    expect(page.locator("#row-list .entry")).to_have_count(0)
    page.fill("#first", "dreadful")
    expect(page.locator("#flip, .decision")).to_have_count(0)


@pytest.fixture
def server():
    with serving() as running:
        yield running


@pytest.fixture
def open_paid(explore, page, server, tmp_path):
    def open_page(**options):
        source = whyword.Prompted("mock", "{text}", ["bad", "good"], server=server.url, cache=tmp_path, **options)
        page.goto(explore(whyword.load(source), data=data_of(["a great film", "a dull film"], None)).address)

    return open_page


def ask(page, text):
    page.fill("#first", text)
    page.press("#first", "Control+Enter")


def expect_count(page, server, count):
    expect(page.locator("#requests")).to_have_text(f"{count} requests sent")
    assert len(server.bodies) == count


def test_a_paid_server_is_asked_only_on_a_key_press_and_once_for_each_word(open_paid, page, server):
    open_paid()
    page.click("#row-list .entry")
    expect(page.locator("#first")).to_have_value("a great film")
    page.fill("#first", "a fine film")
    # Long enough for the page to have asked, if it would.
    page.wait_for_timeout(400)
    expect_count(page, server, 0)

    page.press("#first", "Control+Enter")
    expect(page.locator(".which-method")).to_contain_text("Quick method: omission")
    # The first text is sent twice more, to measure how the answers vary.
    assert Counter(server.messages) == {"a fine film": 3, "a film": 1, "a fine": 1, "fine film": 1}
    ask(page, "one great little plot")
    expect(page.locator(".reason")).to_contain_text('"great"')
    expect_count(page, server, 6 + 5)
    page.reload()
    expect(page.locator(".reason")).to_contain_text('"great"')
    page.select_option("#target", "bad")
    page.press("#first", "Control+Enter")
    expect(page.locator(".reason")).to_contain_text("not bad")
    page.fill("#first", "a fine plot")
    expect(page.locator("#predict-rows")).to_contain_text("2 requests")
    page.click("#predict-rows")
    expect(page.locator("#row-list .cell")).to_have_text(["good (68%)", "bad (60%)"])
    assert sorted(server.messages[11:]) == ["a dull film", "a great film"]
    expect_count(page, server, 11 + 2)


def test_a_servers_error_is_shown_its_retries_are_counted_and_the_user_can_try_again(open_paid, page, server):
    open_paid()
    server.answer = lambda _: complaint(f"overloaded {HOSTILE}", 500)
    ask(page, "a fine film")
    expect(page.locator("#verdicts [role=alert]")).to_contain_text("overloaded <img")
    expect_count(page, server, 5)
    page.click("#predict-rows")
    expect(page.locator("#row-list .cell")).to_have_text(["no answer"] * 2)
    expect(page.locator("#row-notes")).to_contain_text("overloaded")
    assert not page.locator(".decision, img").count()

    server.answer, failed = sentiment, len(server.bodies)
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".reason")).to_contain_text('"fine"')
    page.click("#predict-rows")
    expect(page.locator("#row-list .cell")).to_have_text(["good (68%)", "bad (60%)"])
    expect(page.locator("#row-notes")).to_be_empty()
    expect_count(page, server, failed + 6 + 2)


def test_a_server_that_stops_is_named_and_no_answer_stays_beside_another_text(open_paid, page, server):
    open_paid()
    ask(page, "a fine film")
    expect(page.locator(".reason")).to_contain_text('"fine"')
    server.shutdown()
    server.server_close()
    ask(page, "an awful film")
    expect(page.locator("#verdicts [role=alert]")).to_contain_text(server.url)
    assert not page.locator(".decision, .reason").count()
    assert page.input_value("#first") == "an awful film"
    page.fill("#first", "a fine film")
    expect(page.locator(".reason")).to_contain_text('"fine"')


def test_at_the_limit_of_requests_the_prediction_stays_and_no_words_are_coloured(open_paid, page, server):
    open_paid(max_requests=3)
    ask(page, "a fine film with a great plot")
    expect(page.locator("#verdicts [role=alert]")).to_contain_text("limit of 3 requests")
    expect(page.locator(".decision")).to_contain_text("good")
    assert not page.locator("#verdicts .shade").count()
    page.click("#predict-rows")
    expect(page.locator("#notice")).to_contain_text("limit of 3 requests")
    expect_count(page, server, 3)


def test_a_pinned_wording_has_the_width_of_a_phone(explore, page):
    page.set_viewport_size({"width": 320, "height": 800})
    page.goto(explore().address)
    page.fill("#first", "an uncompromisingly great film")
    page.click("#pin")
    expect(page.locator(".wordings .shade").first).to_be_visible()
    # In one step, since the next answer redraws the table.
    pinned, typed = page.evaluate("['.wordings td', '#first'].map((part) => document.querySelector(part).offsetWidth)")
    assert pinned == typed


def test_a_long_feature_does_not_widen_a_phone(explore, page, tmp_path):
    feature = "splendid" * 5
    texts, labels = english_reviews(40)
    model = whyword.load(fires_on(feature), classes=["bad", "good"])
    audit(model, [text.replace("splendid", feature) for text in texts], labels, out=tmp_path, budget=300)
    page.set_viewport_size({"width": 320, "height": 800})
    page.goto(explore(model, audit=OpenAudit(tmp_path)).address)
    expect(page.locator("#findings .numbered")).to_contain_text(feature)
    assert page.evaluate("document.documentElement.scrollWidth == document.documentElement.clientWidth")


def test_names_with_half_an_emoji_can_be_shown_and_chosen(explore, page):
    classes = ["bad", "good\ud83d"]
    data = data_of(["a great film", "a dull film"], classes[::-1], **{"shop\ud83d": ["north", "south"]})
    page.goto(explore(whyword.load(additive, classes=classes), data=data).address)
    page.fill("#first", "awful")
    page.select_option("#target", index=2)
    expect(page.locator(".reason")).to_contain_text("not good")
    page.select_option("[name=label]", index=2)
    page.select_option("[name=column]", index=1)
    expect(page.locator("#row-list .facts bdi")).to_have_text(["shop\ufffd: north"])
