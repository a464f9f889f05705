"""The app in a real Chromium. One file, so that its tests share their apps and their browser."""

import hashlib
import json
import random
import shutil
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from browsers import DETECT_ALL, check, chromium, open_bare, open_page, serving
from sample_documents import docx, lines, pdf, run

from corpus import thai
from corpus.app.browser_model import SAMPLES
from corpus.checking import wording
from corpus.models import CalibratedDetector
from corpus.sources.files.documents import document_text

TEXT_RULES = """async (texts) => {
    const { canonical } = await import("./text/form.js");
    const { measure } = await import("./text/measuring.js");
    const { sentences } = await import("./text/sentences.js");
    return JSON.stringify(JSON.parse(texts).map(canonical).map((form) => {
        const { language, words } = measure(form);
        return [form, language, words, sentences(form).map((span) => [...form.slice(...span)].length)];
    }));
}"""
#: Looks for an update, and gives the state in which its installation ends.
UPDATE = """async () => {
    const registration = await navigator.serviceWorker.getRegistration();
    await registration.update();
    const worker = registration.installing ?? registration.waiting;
    while (worker?.state === "installing") await new Promise((resolve) => (worker.onstatechange = resolve));
    return worker?.state ?? "redundant";
}"""
#: Pieces that call on every rule, when they are strung together at random. A single ~ is a space.
PIECES = r"""
    * ** _ __ ` `` ``` ~~ # ## > - -- --- + | = ==== : :: . ... ! ? , ; " ' ( ) [ ] [] { } \ / $ $$
    ^ • … — “ ” ’ % [1] [^1] [a]: [a] [citation~needed] ](http://a.io/b) ![ http://x.org/a--b
    www.a.com a@b.co \n \u00e9 \" \( \) \_ \begin{a} \end{a} \alpha C:\new :ref:` `_ .. {%~x~%}
    {#id} <p> </p> <br> <b> </b> <sup> </sup> <sub> </sub> <a~href="x"> </a> <script> </script>
    <title> </title> <nav> </nav> <!-- --> <!doctype~html> <div~class="nav"> </div> <?xml < <T>
    &amp; &nbsp; &copy &#233; &#x1F600; &#150; &#0; &nope; 1. 2. 3) (a) (b) i. ii. A. B. 1.1 1.2 ๑.
    ๒. ก. ข. 2019 3.5 ² 7 Page~3 [page~2] The It word words the and of e.g. Dr. U.S. etc. end.Next
    Com import~os. f() le der que é é ﬁ 😀 𝟗 中文 。 привет ภาษา ไทย ทำ ทํา น้ํา นำ้ า ่ ิ ๆ ฯ ครับ และ
    ดร. พ.ศ. มากกกก ป่า
""".split()  # noqa: SIM905
GAPS = [
    "",
    "",
    "",
    " ",
    " ",
    " ",
    "\n",
    "\n",
    "\n\n",
    "\r\n",
    "\t",
    "\u200b",
    "\xa0",
    "\uf70b",
    "\x1b[0m",
    "\ud800",
]


def made_up_markup(count):
    rng = random.Random(0)
    pieces = [piece if piece == "~~" else piece.replace("~", " ") for piece in PIECES]
    texts = []
    for _ in range(count):
        few = [*rng.sample(pieces, 8), "word"]
        texts.append("".join(rng.choice(few) + rng.choice(GAPS) for _ in range(rng.randint(1, 25))))
    return texts


@pytest.fixture(scope="module")
def rules_page(browser, build_app):
    with serving(build_app("sentence")) as address:
        yield open_bare(browser, address)


@pytest.fixture(scope="module")
def page(browser, build_app):
    with serving(build_app()) as address:
        yield open_page(browser, address)


def publish(app, path, old, new):
    """Changes a file, and its hash in the service worker, as a new version would."""
    before = (app / path).read_bytes()
    assert old in before
    (app / path).write_bytes(before.replace(old, new))
    hashes = [hashlib.sha256(content).hexdigest() for content in (before, before.replace(old, new))]
    (app / "service_worker.js").write_text((app / "service_worker.js").read_text().replace(*hashes))


def plain_host(folder):
    """A host of static files that sets no headers."""
    return ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))


def assert_same_rules(page, texts):
    for text, found in zip(texts, json.loads(page.evaluate(TEXT_RULES, json.dumps(texts))), strict=True):
        form = thai.canonical(text)
        lengths = [end - start for start, end in thai.sentences(form)]
        assert found == [form, thai.language(form), thai.count_words(form), lengths], text


def assert_same_answers(page, export, texts):
    detector = CalibratedDetector(export)
    expected = detector.detect_all(texts)
    for text, ours, theirs in zip(texts, page.evaluate(DETECT_ALL, texts), expected, strict=True):
        for name in ("language", "words", "decision", "kind", "threshold", "marked"):
            assert ours[name] == getattr(theirs, name), (name, text)
        for name in ("score", "assistance"):
            assert ours[name] == pytest.approx(getattr(theirs, name), abs=1e-4), (name, text)
        claim = wording.coverage(detector.policy, theirs.language, theirs.words, theirs.kind, "th")
        assert " ".join(ours["claim"]["th"]) == claim
    return expected


def test_text_rules_agree_on_3000_real_texts(rules_page, real_texts):
    assert len(real_texts) >= 3000
    assert_same_rules(rules_page, real_texts[:3000])


def test_text_rules_agree_on_made_up_markup(rules_page):
    assert_same_rules(rules_page, [*made_up_markup(3000), "", " ", "&" + "amp;" * 30, "> " * 40 + "**a" * 40])


def test_offline_after_a_restart_it_gives_pythons_answers_and_asks_for_nothing(
    playwright, build_app, build_export, real_texts, tmp_path
):
    app = shutil.copytree(build_app(), tmp_path / "host" / "some folder")
    # The runtime starts threads by itself only on more cores than a test can count on.
    publish(app, "graph.js", b"ort.env.logLevel", b"ort.env.wasm.numThreads = 2; ort.env.logLevel")
    with serving(app.parent, plain_host) as host, chromium(playwright, tmp_path / "profile") as context:
        address = f"{host}some%20folder/"
        assert open_page(context, address).get_attribute("body", "data-state") == "ready"
    with chromium(playwright, tmp_path / "profile") as context:
        # Only the app's own store may answer, and not what the browser happened to keep.
        context.new_cdp_session(context.new_page()).send("Network.clearBrowserCache")
        requests = []
        context.on("request", lambda request: requests.append(request.url))
        page = open_page(context, address)
        assert page.get_attribute("body", "data-state") == "ready"
        page.evaluate(DETECT_ALL, [])
        assert page.evaluate("detector.call('footprint')")["threads"] == 2
        assert any(url.endswith("graph-00.bin") for url in requests), "the workers' requests are seen"
        requests.clear()
        expected = assert_same_answers(page, build_export(), [*real_texts[:200], "", *SAMPLES])
        assert check(page, real_texts[0]) == expected[0].decision
        assert requests == []
    scored = Counter(one.language for one in expected[:200] if one.score is not None)
    assert scored["en"] >= 100 and scored["th"] >= 40
    assert len({one.decision for one in expected}) == 5


def test_an_encoder_gets_pythons_windows(browser, build_app, build_export, real_texts):
    with serving(build_app("mean")) as address:
        assert_same_answers(open_bare(browser, address), build_export("mean"), real_texts[:34])


def test_a_sentence_detector_marks_pythons_sentences(rules_page, build_export, real_texts):
    assert_same_answers(rules_page, build_export("sentence"), real_texts[:34])


def open_file(page, name, content):
    """The note that the page gives once it has read the file."""
    page.fill("#text", "")
    page.set_input_files("#file", {"name": name, "mimeType": "application/octet-stream", "buffer": content})
    return page.locator("#note", has_text=name).filter(has_not_text="Reading").inner_text()


def test_a_keyboard_gets_the_commands_words_in_both_languages(page, build_export):
    text = " ".join([SAMPLES[0]] * 2)
    decision = CalibratedDetector(build_export()).detect(text).decision
    page.fill("#text", text)
    page.keyboard.press("Control+Enter")
    assert page.wait_for_selector("#headline:focus").inner_text() == wording.headline(decision)
    page.get_by_role("button", name="ไทย").press("Enter")
    assert page.get_attribute("html", "lang") == "th"
    assert page.inner_text("#meaning") == wording.meaning(decision, "th")
    assert page.inner_text("#caution") == wording.caution("th")
    page.get_by_role("button", name="English").click()
    page.get_by_role("textbox", name="Text to check").press("x")
    assert page.is_hidden("#answer"), "an answer is never shown beside another text"


def test_a_long_check_can_be_stopped_and_the_next_one_works(page):
    page.evaluate("(sample) => { document.getElementById('text').value = sample.repeat(5000) }", SAMPLES[2])
    page.evaluate("""async () => {
        document.getElementById("check").click();
        await new Promise((resolve) => setTimeout(resolve));
        document.getElementById("stop").click();
    }""")
    page.wait_for_selector("#check[aria-disabled=false]")
    assert page.is_hidden("#answer")
    assert check(page, "Too short.") == "unsupported"
    assert "score" not in page.inner_text("#answer").lower()


def test_the_app_is_installable(browser, page):
    errors = browser.new_cdp_session(page).send("Page.getInstallabilityErrors")
    assert errors == {"installabilityErrors": []}


def test_files_give_the_text_that_the_command_reads(page):
    raised = run("6", '<w:vertAlign w:val="superscript"/>')
    files = {
        "essay.docx": docx(
            f"<w:p>{run('About 10')}{raised}<w:r><w:br/></w:r>{run('ภาษาไทย')}</w:p><w:p>{run('End.')}</w:p>"
        ),
        "essay.pdf": pdf(lines("The ferry left at noon,", "and nobody minded.")),
        "essay.html": b"<title>T</title><p>One &amp; <img src=x onerror='document.title=1'>two</p>",
        "essay.md": SAMPLES[1].encode("utf-8-sig"),
        "essay.txt": SAMPLES[2].encode("utf-16"),
    }
    for name, content in files.items():
        assert open_file(page, name, content).startswith("Opened")
        assert thai.canonical(page.input_value("#text")) == thai.canonical(document_text(content, name))


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("old.doc", b"\xd0\xcf\x11\xe0 and so on", "kind of file"),
        ("legacy.txt", "ภาษาไทย".encode("cp874"), "not in UTF-8"),
        ("cut.docx", b"PK\x03\x04", "damaged"),
        ("blank.pdf", pdf(b""), "scan"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused_with_its_reason(page, name, content, reason):
    assert reason in open_file(page, name, content)
    assert page.input_value("#text") == ""


def test_the_benchmark_page_saves_its_figures(browser, page):
    benchmark = open_page(browser, page.url + "benchmark.html")
    benchmark.select_option("#runs", "5")
    benchmark.click("#run")
    with benchmark.expect_download() as download:
        benchmark.click("#save")
    report = json.loads(download.value.path().read_text())
    assert [row["words"] for row in report["latencies"]] == [100, 400, 1600]
    assert all(0 < row["p50_ms"] <= row["p95_ms"] for row in report["latencies"])
    assert report["download_megabytes"] > 15 and 15 < report["heap_megabytes"] < 400


def test_damage_stops_a_first_load_or_an_update_and_never_the_version_in_use(browser, build_app, tmp_path):
    app = shutil.copytree(build_app(), tmp_path / "app")
    graph = app / "model" / "graph-00.bin"
    whole = graph.read_bytes()
    graph.write_bytes(whole[:-1] + b"x")
    with serving(app) as address:
        page = open_page(browser, address)
        assert "damaged on the server" in page.inner_text("#status")
        graph.write_bytes(whole)
        page.click("#retry")
        page.wait_for_selector("body[data-state=ready]")

        publish(app, "data/words.json", b'"Check"', b'"Check it"')
        words = (app / "data/words.json").read_bytes()
        (app / "data/words.json").write_bytes(words[:100])
        assert page.evaluate(UPDATE) == "redundant"
        page.reload()
        page.wait_for_selector("body[data-state=ready]")
        assert page.inner_text("#check") == "Check" and page.is_hidden("#update")

        (app / "data/words.json").write_bytes(words)
        assert page.evaluate(UPDATE) == "installed"
        page.click("#update-now")
        page.get_by_role("button", name="Check it").wait_for()
        page.close()


def test_a_device_that_does_not_give_pythons_scores_gives_no_answers(browser, build_app, tmp_path):
    app = shutil.copytree(build_app(), tmp_path / "app")
    score = json.loads((app / "data/detector.json").read_bytes())["samples"][2]["score"]
    publish(app, "data/detector.json", repr(score).encode(), repr(score + 0.01).encode())
    with serving(app) as address:
        page = open_page(browser, address)
        page.fill("#text", SAMPLES[0])
        page.click("#check")
        page.wait_for_selector("#check[aria-disabled=false]")
        assert "will give no answers" in page.inner_text("#status") and page.is_hidden("#answer")
        page.close()
