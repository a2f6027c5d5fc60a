"""The web page, in a real browser."""

import re
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from support.browser import PROGRAM, chromium, other_site
from support.transcripts import encode

pytestmark = pytest.mark.skipif(not PROGRAM, reason="needs chromium on PATH")
PATIENCE_MS = 60_000  # only a failing test waits this long
expect.set_options(timeout=PATIENCE_MS)

TYPED = "Fix __init__.py in C:\\_tmp\\* and **/*.py\n# no heading\n> no quote\n\n    1.  `x` &amp;"
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def elsewhere():
    with other_site() as site:
        yield site


def hostile_text(url):
    return (
        f"trapdoor <script>window.ran = 1</script> <img src={url}/raw onerror='window.ran = 1'>\n\n"
        f"![pixel]({url}/image) [one](javascript:window.ran=1) [two](JaVaScRiPt&colon;ran=1) "
        f"[three](data:text/html,x) [four](/ui/forget) [web]({url}/link) &#x202E;{SECRET}\n\n"
        f"<iframe src={url}/frame></iframe><style>@import '{url}/css'</style>\n\n"
        '```"><script>window.ran=1</script>\n</code></pre><script>window.ran=1</script>\n```'
    )


@pytest.fixture(scope="module")
def history(shared_recall, elsewhere):
    claude = shared_recall.claude
    first = claude.session(day=0)
    first.turn("where do retries go?", "I decided to put retries in the HTTP client.")
    second = claude.session(day=5)
    second.note("ai-title", aiTitle="Double charges")
    moved = second.user("customers were charged twice, so where should retries live?")
    second.think("The gateway may have seen both attempts.")
    second.run("grep 8841 payments.log", "attempt=2 zeppelin")
    before = "import os\n@job\ndef pay(): ...\n"
    second.edit("/work/shop/jobs.py", "import os\n@job", "import os\n@job(retries=5)", found=before)
    call = second.call("Task", description="Callers", prompt="list the callers of deliver")
    helper = second.subagent("a1")
    nested = helper.turn("list the callers of deliver", "Only the quokka module calls it.")
    second.time = helper.time
    second.result(call, "One caller.")
    second.reply(
        "I moved retries out of the HTTP client to the **job runner**, because it has the key."
        "\n\n```python\ndef charge(): pass\n```"
    )
    second.compact("Retries now live in the runner.")
    second.reply("The tests pass.")
    second.turn("thanks, now add jitter", "Added jitter.")
    second.spend("claude-sonnet-4-5", output_tokens=500_000)

    blog = claude.session("/work/blog")
    blog.time = datetime.now(UTC)
    blog.turn("the feed needs retries too", "Added them to the feed's migration.")
    image = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}
    blog.user([image, image, {"type": "text", "text": TYPED}])
    blog.fail("API Error: 529 Overloaded")

    long = claude.session("/work/long", day=9)
    turns = [long.turn(f"question {n} marker{n}", f"Answer {n}.\n\n" * (n % 9)) for n in range(200)]
    longest = long.user("one long turn")
    for number in range(200):
        long.reply(f"Part {number}.")

    text = hostile_text(elsewhere.url)
    hostile = claude.session("/work/<img src=x>", day=2, branch="<b>x</b>")
    hostile.note("ai-title", aiTitle="</title><script>window.ran=1</script>")
    hostile.turn(text, text)
    hostile.think(text)
    hostile.run(text, text, failed=True)
    hostile.edit('/work/"><img src=x>.html', text, text.upper())
    hostile.result(hostile.call("<img src=x>", input=text), text)

    filler = "".join(f"Line {number} of many.\n\n" for number in range(120))
    first.user(f"{filler}pangolin")
    for number in range(30):
        first.run(f"echo {number}", f"{filler}{' ' * 300}narwhal" if number == 28 else "")
        first.reply(f"{filler}axolotl" if number == 29 else f"Step {number}.")
    first.subagent("a2").turn("look around", f"{filler}capybara")
    shared_recall.run("status", "--wait")
    shared_recall.json("memory", "add", "--project-dir", "/work/hostile", text)
    return SimpleNamespace(**locals())


def new_page(browser, **options):
    context = browser.new_context(**options)
    context.set_default_timeout(PATIENCE_MS)
    return context.new_page()


def sign_in(page, recall):
    link = recall.json("ui", "--no-browser")["url"]
    page.goto(link)
    expect(page.get_by_label("Search history")).to_be_focused()
    page.root = link.partition("sign-in")[0]
    return link


@pytest.fixture
def visitor(browser):
    """A page whose script must not fail, and whose policy must never have to step in."""
    page, problems = new_page(browser), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda said: "Security Policy" in said.text and problems.append(said.text))
    yield page
    page.context.close()
    assert problems == []


@pytest.fixture
def page(visitor, shared_recall, history):
    sign_in(visitor, shared_recall)
    return visitor


def top_of(page, id):
    return page.locator(f'[id="{id}"]').evaluate("turn => turn.getBoundingClientRect().top")


def settle(page):
    expect(page.locator("[aria-busy]")).to_have_count(0)


def test_search_follows_the_keys_and_finishes_the_last_word(page):
    expect(page.locator(".hit.brief")).to_have_count(5)
    page.keyboard.type("migra")
    expect(page.locator(".hit mark")).to_have_text(["migration"])
    assert page.url == page.root + "?q=migra"
    page.keyboard.type("qqq")
    expect(page.get_by_role("heading", name="Nothing found in 5 sessions")).to_be_visible()


def test_a_late_reply_does_not_replace_a_newer_one(page):
    """The first reply is held back, and also made deaf to being cancelled."""
    page.evaluate("""() => {
        const real = fetch;
        window.fetch = async (url, options) => {
            if (!url.endsWith("q=jitter")) return real(url, options);
            const text = await (await real(url, {...options, signal: null})).text();
            await new Promise((resolve) => (window.release = resolve));
            const headers = new Headers({"content-type": "text/html"});
            return {ok: true, headers, text: () => text};
        };
    }""")
    page.get_by_label("Search history").fill("jitter")
    page.wait_for_function("() => !!window.release")
    page.get_by_label("Search history").fill("quokka")
    expect(page.locator(".hit mark")).to_have_text(["quokka"])
    page.evaluate("release(), new Promise((resolve) => setTimeout(resolve, 100))")
    assert page.locator(".hit mark").all_inner_texts() == ["quokka"]


def test_filters_narrow_a_search_and_survive_a_reload(page):
    hits = page.locator(".hit:not(.brief) .facts")
    page.get_by_label("Search history").fill("retries")
    expect(hits).to_have_count(4)
    page.get_by_label("Category").select_option("decision")
    expect(hits).to_contain_text(["shop", "shop"])
    expect(hits).to_have_count(2)
    page.get_by_label("Category").select_option("")
    page.get_by_label("Project").select_option(label="blog")
    page.get_by_label("Agent").select_option("claude")
    page.reload()
    expect(hits).to_have_text([re.compile("blog")])
    expect(page.get_by_label("Project")).to_have_value("/work/blog")

    page.goto(page.root + "?q=retries&when=7d")
    expect(hits).to_have_text([re.compile("blog")])
    page.get_by_label("Time").select_option("dates")
    page.get_by_label("Last day").fill("2026-03-02")
    expect(hits).to_have_text([re.compile("2 Mar 2026")])
    page.goto(page.root + "?q=retries&agent=codex")
    expect(page.get_by_role("heading", name="No session fits these filters")).to_be_visible()
    page.get_by_role("link", name="search without the filters").click()
    expect(hits).to_have_count(4)
    page.goto(page.root + "?q=retries&when=whenever")
    expect(page.get_by_role("alert")).to_contain_text("cannot read 'whenever' as a time")


def test_a_superseded_hit_leads_to_what_replaced_it(page, history):
    page.goto(page.root + "?q=where+do+retries+live")
    expect(page.locator(".superseded .tag.warn")).to_have_text("superseded")
    page.locator(".superseded").get_by_role("link", name="Replaced on 7 Mar 2026").click()
    target = page.locator("[data-target]")
    expect(target).to_have_id(f"{history.second.id}:{history.moved}")
    expect(page.get_by_label("Snapshot")).to_contain_text("jobs.py")  # fetched afterwards


def test_a_session_is_laid_out_for_reading(page, history):
    page.goto(f"{page.root}session?id={history.second.id[:8]}")
    expect(page).to_have_title("Double charges · recall")
    expect(page.get_by_label("Snapshot")).to_contain_text("jobs.py")
    expect(page.locator(".reply strong")).to_have_text("job runner")
    expect(page.locator(".reply pre .k").first).to_have_text("def")
    expect(page.locator(".diff code > *")).to_have_text(["import os", "@job", "@job(retries=5)"])
    expect(page.locator(".diff del")).to_have_text("@job")
    expect(page.locator(".compaction")).to_have_count(1)
    order = page.locator(".turn > *").evaluate_all("all => all.map((one) => one.className)")
    assert [" ".join(name.split()[-2:]) for name in order] == [
        *["said prompt", "fold steps", "step edit", "step call", "nested subagent", "said report"],
        *["said reply", "compaction", "nested recap", "said reply", "said prompt", "said reply"],
    ]

    expect(page.get_by_text("both attempts")).to_be_hidden()
    page.get_by_text("2 steps").click()
    page.get_by_text("grep 8841").click()
    expect(page.locator("pre.result")).to_have_text("attempt=2 zeppelin")
    page.locator(".subagent > summary").click()
    expect(page.locator(".subagent .reply")).to_have_text("Only the quokka module calls it.")
    page.locator(".recap > summary").click()
    expect(page.locator(".recap .prose")).to_have_text("Retries now live in the runner.")


def test_an_edit_leads_to_the_versions_of_its_file(page, history):
    page.goto(f"{page.root}session?id={history.second.id}")
    page.get_by_role("link", name="The whole file").click()
    expect(page.locator("header .tag")).to_have_text("exact")
    expect(page.locator(".source")).to_have_text("import os\n@job(retries=5)\ndef pay(): ...")
    expect(page.locator(".diff ins")).to_have_text("@job(retries=5)")
    page.get_by_label("Versions").get_by_text("v1").click()
    expect(page.locator(".source")).to_have_text("import os\n@job\ndef pay(): ...")


def test_a_hit_unfolds_the_subagent_or_the_result_that_it_is_in(page):
    for query, found in [("quokka", ".subagent .reply"), ("zeppelin&in=all", "pre.result")]:
        page.goto(f"{page.root}?q={query}")
        page.locator(".hit .title").click()
        expect(page.locator(found)).to_be_in_viewport()
        marked = "[...CSS.highlights.get('found')].map(String)"
        assert page.evaluate(marked) == [query.partition("&")[0]]


def test_by_keyboard_a_hit_opens_at_its_turn_and_back_returns(page, history):
    ids = [f"{history.long.id}:{turn}" for turn in history.turns]
    page.keyboard.type("marker120")
    expect(page.locator(".hit").first).to_contain_text("question 120")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("[data-target]")).to_have_id(ids[120])
    expect(page.get_by_text("Answer 119.").first).to_be_attached()  # loaded above it
    settle(page)
    line = top_of(page, ids[120])
    assert 50 < line < 80
    assert page.locator(".stub").count() > 0

    page.keyboard.type("jjk")
    assert top_of(page, ids[121]) == pytest.approx(line, abs=2)
    page.keyboard.type("tj")
    expect(page.get_by_label("Turns").get_by_text("question 122 ")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(f'[id="{ids[121]}"]')).to_be_focused()
    page.get_by_label("Turns").get_by_text("question 20 ").press("Enter")
    expect(page.get_by_text("Answer 20.").first).to_be_in_viewport()
    settle(page)
    assert top_of(page, ids[20]) == pytest.approx(line, abs=2)

    page.go_back()
    expect(page.get_by_label("Turns").locator("[aria-current]")).to_contain_text("question 121")
    assert top_of(page, ids[121]) == pytest.approx(line, abs=2)
    page.go_back()
    expect(page.locator(".hit .title").first).to_be_focused()
    page.keyboard.type("go")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    page.keyboard.press("/")
    expect(page.get_by_label("Search history")).to_be_focused()


def test_the_chosen_hit_keeps_the_focus_when_results_arrive_again(page):
    page.goto(page.root + "?q=retries")
    expect(page.locator(".hit")).to_have_count(4)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    before = page.locator(".hit .title").nth(1).element_handle()
    page.get_by_label("Search history").dispatch_event("input")
    before.wait_for_element_state("hidden")
    expect(page.locator(".hit .title").nth(1)).to_be_focused()


def test_on_a_phone_the_list_of_turns_opens_over_the_session(page, history):
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(f"{page.root}session?id={history.long.id}")
    page.get_by_role("button", name="Turns").click()
    page.get_by_label("Turns").get_by_text("question 70 ").click()
    expect(page.get_by_label("Turns")).to_be_hidden()
    expect(page.get_by_text("Answer 70.").first).to_be_in_viewport()


def test_tab_reaches_every_control_of_every_view(page, history):
    controls = """[...document.querySelectorAll("a[href], button, input, select, summary")]
        .filter((one) => one.checkVisibility() && !one.closest(".chart"))"""
    for view in ["?q=where+do+retries+live", "overview", f"session?id={history.second.id}"]:
        page.goto(page.root + view)
        unfold_all(page)
        count = page.evaluate(f"(window.missed = new Set({controls})).size")
        page.evaluate("addEventListener('focusin', ({target}) => missed.delete(target))")
        page.get_by_role("button", name="Skip to the content").focus()
        for _ in range(2 * count):
            if not page.evaluate("missed.size"):
                break
            page.keyboard.press("Tab")
        assert (count > 10, page.evaluate("[...missed].map((one) => one.outerHTML)")) == (True, [])


def test_scrolling_brings_every_message_once(page, history):
    page.goto(f"{page.root}session?id={history.long.id}")
    expect(page.locator(".stub").first).to_be_attached()
    page.wait_for_function(
        """() => {
            document.querySelector("[data-load]")?.scrollIntoView();
            return !document.querySelector("[data-load], [aria-busy]");
        }""",
        polling=30,
        timeout=10 * PATIENCE_MS,
    )
    prompts = [f"question {n} marker{n}" for n in range(200)]
    expect(page.locator(".prompt .prose")).to_have_text([*prompts, "one long turn"])
    parts = page.locator(".turn").last.locator(".reply")
    expect(parts).to_have_text([f"Part {n}." for n in range(200)])


def test_the_next_mark_is_found_in_a_part_that_was_not_yet_fetched(page, history):
    page.set_viewport_size({"width": 1280, "height": 400})
    page.goto(f"{page.root}session?id={history.long.id}:{history.longest}&mark=60+197")
    expect(page.get_by_text("Part 60.")).to_be_in_viewport()
    expect(page.get_by_text("Part 197.")).to_have_count(0)
    page.keyboard.type("nn")
    expect(page.get_by_text("Part 197.")).to_be_in_viewport()


IN_SIGHT = """() => [...CSS.highlights.get("found") ?? []].some((range) => {
    const {x, y, width, height} = range.getBoundingClientRect();
    const seen = document.elementFromPoint(x + width / 2, y + height / 2);
    return seen === range.startContainer.parentElement;
})"""


@pytest.mark.parametrize("query", ["pangolin", "axolotl", "narwhal&in=all", "capybara"])
def test_a_hit_in_a_long_turn_opens_with_its_words_in_sight(page, query):
    """They lie at the end of a long prompt, of many replies, of an output, and of a subagent."""
    page.goto(f"{page.root}?q={query}")
    page.locator(".hit .title").first.click()
    page.wait_for_function(IN_SIGHT)
    settle(page)
    assert page.evaluate(IN_SIGHT)


def test_typed_words_images_and_errors_are_shown_as_they_were(page, history):
    page.goto(f"{page.root}session?id={history.blog.id}")
    prompt = page.locator(".prompt").last
    expect(prompt.locator(".attached")).to_have_text(["image", "image"])
    assert prompt.locator(".prose").inner_text() == TYPED
    last = page.locator(".turn").last
    expect(last.locator(".who")).to_contain_text(["You", "Error"])
    expect(last.locator(".error .prose")).to_have_text("API Error: 529 Overloaded")
    expect(last.locator(".reply")).to_have_count(0)


def test_a_pasted_error_keeps_its_lines_and_finds_what_the_command_finds(page, shared_recall):
    error = "Traceback (most recent call last):\n  File jobs.py\nRetries: charged twi"
    page.keyboard.insert_text(error)
    page.keyboard.press("Enter")
    found = shared_recall.json("query", error, "--sessions", "all", "--limit", "20")["results"]
    titles = page.locator(".hit:not(.brief) .title")
    expect(titles.first).to_be_focused()
    ids = titles.evaluate_all("all => all.map((a) => new URL(a.href).searchParams.get('id'))")
    assert ids == [hit["recallId"] for hit in found]
    page.reload()
    expect(page.get_by_label("Search history")).to_have_value(error)


def test_the_overview_charts_each_project_and_leads_to_its_sessions(page):
    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".tiles .figure").first).to_have_text("5")
    busiest = page.locator(".figures tr").nth(1).locator("td")
    expect(busiest).to_have_text(["long", "1", "201", "11 Mar 2026"])
    bar = page.locator(".chart .series-0")
    chart = page.locator(".chart").evaluate("chart => chart.clientHeight")
    assert bar.bounding_box()["height"] == pytest.approx(chart * 201 / 400, abs=2)
    bar.click()
    expect(page.locator(".hit").first).to_contain_text("201 turns")


def test_usage_charts_tokens_and_leads_to_the_session_that_used_them(page, history):
    page.get_by_role("link", name="Usage").click()
    expect(page.locator(".tiles .figure").first).to_have_text("$7.50")
    chart = page.locator(".chart").evaluate("chart => chart.clientHeight")
    bar = page.locator(".chart .series-0").bounding_box()
    assert bar["height"] == pytest.approx(chart * 500 / 600, abs=2)
    page.get_by_label("Grouping").get_by_role("link", name="Session").click()
    page.locator(".figures").get_by_role("link", name="Double charges").click()
    expect(page).to_have_title("Double charges · recall")


def test_export_saves_what_show_prints(page, history, shared_recall):
    page.goto(f"{page.root}session?id={history.second.id}")
    with page.expect_download() as saving:
        page.get_by_role("button", name="Export as Markdown").click()
    assert saving.value.suggested_filename == f"double-charges-{history.second.id[:8]}.md"
    shown = shared_recall.run("show", history.second.id, "--format", "markdown").stdout
    assert Path(saving.value.path()).read_text() == shown

    unfold_all(page)
    landmarks = re.compile(
        "charged twice|zeppelin|retries=5|quokka|One caller|because it has|Context compacted"
        "|now live|tests pass|add jitter"
    )
    on_page = landmarks.findall("".join(page.locator(".turn").all_inner_texts()))
    assert (len(on_page), landmarks.findall(shown)) == (10, on_page)


def every_view(history):
    hostile, second = history.hostile.id, history.second.id
    sessions = [f"session?id={hostile}", f"session?id={second}", f"forget?id={hostile}"]
    sessions += ['file?path="><img src=x>.html', "usage?by=branch"]
    return ["", "?q=trapdoor+onerror&in=all", "overview", "lessons?status=approved", *sessions]


def unfold_all(page):
    expect(page.locator(".view")).to_be_visible()
    page.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
    expect(page.locator("[data-unfold], .loading")).to_have_count(0)
    settle(page)


def test_hostile_text_stays_text_even_without_the_policy(browser, shared_recall, history):
    page, asked = new_page(browser, bypass_csp=True), []
    page.on("request", lambda request: asked.append(request.url))
    sign_in(page, shared_recall)
    for view in [*every_view(history), "?q=%22><img+src=x>&project=<img>", "session?id=<img>"]:
        page.goto(page.root + view)
        expect(page.locator("main > div")).to_be_visible()
        if not view.endswith("id=<img>"):
            unfold_all(page)
        assert page.locator("main :is(script, img, iframe, style, [onerror])").count() == 0, view
        links = page.locator("main a[href]").evaluate_all("all => all.map((a) => a.outerHTML)")
        for link in links:
            assert re.match(r'<a[^>]* href="(/ui/[^"]*|http://[^"]*/link)"', link), link
        assert not page.evaluate("window.ran")
        assert SECRET not in page.content()
        assert "\u202e" not in page.content()

    page.goto(f"{page.root}session?id={history.hostile.id}")
    reply = page.locator(".reply")
    expect(reply).to_contain_text("<script>window.ran = 1</script>")
    expect(reply).to_contain_text("image: pixel")
    expect(reply.locator("a[href]")).to_have_text(["web"])
    expect(reply.locator("a[href]")).to_have_attribute("rel", "noopener noreferrer")
    assert [url for url in asked if not url.startswith(page.root)] == []
    page.context.close()


def test_the_policy_stops_what_might_slip_through(browser, shared_recall, history, elsewhere):
    page = new_page(browser)
    sign_in(page, shared_recall)
    elsewhere.requests.clear()
    outcomes = page.evaluate(
        """async (url) => {
            const attempts = [
                () => (document.body.innerHTML = "<b>"),
                () => (document.createElement("script").text = "window.ran = 1"),
                () => fetch(url, {mode: "no-cors"}),
                () => Object.assign(new Image(), {src: url}).decode(),
            ];
            return (await Promise.allSettled(attempts.map(async (f) => f()))).map((o) => o.status);
        }""",
        elsewhere.url,
    )
    assert (outcomes, elsewhere.requests) == (["rejected"] * 4, [])
    page.context.close()


def test_every_view_fits_a_phone_in_light_and_dark(page, history):
    page.set_viewport_size({"width": 320, "height": 640})
    for view in every_view(history):
        page.goto(page.root + view)
        unfold_all(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, view

    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 60

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    assert not is_dark()


def test_a_link_signs_in_one_browser_with_all_its_tabs(visitor, browser, shared_recall, history):
    port = shared_recall.endpoint["port"]
    deep_link = f"http://127.0.0.1:{port}/ui/session?id={history.second.id}"
    visitor.goto(deep_link)
    expect(visitor.get_by_role("alert")).to_contain_text("not signed in")
    tab = visitor.context.new_page()
    link = sign_in(tab, shared_recall)
    assert tab.url == tab.root
    expect(visitor).to_have_title("Double charges · recall")
    tab.goto(deep_link)
    expect(tab).to_have_title("Double charges · recall")

    stranger = new_page(browser)
    stranger.goto(link)
    expect(stranger.get_by_role("alert")).to_contain_text("This link has been used")
    stranger.goto(deep_link)
    expect(stranger.get_by_role("alert")).to_contain_text("not signed in")
    stranger.context.close()


def test_a_page_on_another_port_can_neither_read_nor_act(page, history, shared_recall, elsewhere):
    elsewhere.requests.clear()
    other, statuses = page.context.new_page(), []
    other.on("response", lambda r: r.url.startswith(page.root) and statuses.append(r.status))
    other.goto(elsewhere.url)
    learnt = other.evaluate(
        """async ([root, id]) => {
            const attempt = async (f) => { try { return await f(); } catch { return "refused"; } };
            const added = (tag, values) => new Promise((onload) => document.body.append(
                Object.assign(document.createElement(tag), {onload, onerror: onload, ...values})));
            const view = `${root}session?id=${id}`, credentials = "include";
            const body = new URLSearchParams({id, confirm: "yes"});
            const post = {method: "POST", mode: "no-cors", credentials, body};
            await attempt(() => fetch(`${root}forget`, post));
            await added("script", {src: view});
            await added("iframe", {src: view, name: "inner"});
            document.body.insertAdjacentHTML("beforeend", `<form method=post action=${root}forget
                target=inner><input name=id value=${id}><input name=confirm value=yes></form>`);
            await new Promise((onload) => {
                document.querySelector("iframe").onload = onload;
                document.forms[0].submit();
            });
            return [
                document.cookie,
                localStorage.length,
                await attempt(async () => (await fetch(view, {credentials})).text()),
                await attempt(() => frames[0].document.body.innerText),
            ];
        }""",
        [page.root, history.second.id],
    )
    assert learnt == ["", 0, "refused", "refused"]
    assert set(statuses) <= {401, 403}
    assert shared_recall.json("show", history.second.id)["turns"]
    assert page.context.cookies() == []
    assert not {"Cookie", "Authorization"} & {h for _, sent in elsewhere.requests for h in sent}

    other.evaluate(
        """(src) => new Promise((onload) =>
            Object.assign(document.querySelector("iframe"), {onload, src}))""",
        page.root,
    )
    assert other.frames[1].url.startswith("chrome-error:")
    with other.expect_popup() as opening:
        other.evaluate("(url) => { window.opened = open(url); }", page.root)
    expect(opening.value.get_by_label("Search history")).to_be_visible()
    assert other.evaluate("opened.closed")  # it has no handle on the window that it opened


def test_lessons_are_approved_edited_pinned_and_dropped(visitor, recall, claude):
    page = visitor
    for day, wish in enumerate(["tables in status reports", "short commit subjects", "ISO dates"]):
        claude.session(day=day).turn(f"I prefer {wish} for this shop")
    with recall.client() as client:
        client.status(wait=True)
        client.distil()
        sign_in(page, recall)
        page.get_by_role("link", name="Lessons").click()
        cards = page.locator(".lesson")
        expect(cards).to_have_count(3)
        assert cards.first.evaluate("card => getComputedStyle(card, '::after').content") == "none"
        kept, edited, dropped = (c.locator("[name=id]").first.input_value() for c in cards.all())

        page.keyboard.type("ja")
        expect(cards.first.locator(".tag")).to_have_text(["approved"])
        page.keyboard.press("p")
        expect(cards.first.locator(".tag")).to_have_text(["approved", "pinned"])

        page.keyboard.type("je")
        page.keyboard.press("Control+a")
        page.keyboard.type(" ")
        page.get_by_role("button", name="Save and approve").press("Enter")
        expect(page.locator("#toast")).to_contain_text("That cannot be read")
        cards.nth(1).get_by_label("The lesson's text").fill("Write <b>dates</b> as `ISO`.")
        page.get_by_role("button", name="Save and approve").press("Enter")
        expect(cards.nth(1).locator(".words")).to_have_text("Write <b>dates</b> as ISO.")

        cards.last.get_by_role("button", name="Drop").dblclick()
        expect(page.get_by_role("button", name="Drop for good?")).to_be_focused()
        settle(page)
        assert client.lesson(dropped).status == "pending"
        cards.last.focus()
        page.keyboard.press("d")
        page.get_by_role("button", name="Drop for good?").press("Enter")
        expect(cards.last.locator(".tag")).to_have_text(["dropped"])
        expect(page.locator("[data-count]")).to_have_text(["0", "2", "0"])

        left = recall.json("memory", "list", "--project-dir", "/work/shop")["results"]
        assert {(one["id"], one["status"], one["pinned"]) for one in left} == {
            (kept, "approved", True),
            (edited, "approved", False),
        }
        assert client.lesson(edited).text == "Write <b>dates</b> as `ISO`."
        client.add_note("Posts are drafts until noon.", project_dir="/work/blog", session_id="gone")
    page.reload()
    expect(cards).to_have_count(3)
    expect(cards.filter(has_text="drafts").locator("a[href]")).to_have_count(0)
    page.get_by_label("Project").select_option(label="shop")
    expect(cards).to_have_count(2)
    expect(page.get_by_label("Project")).to_be_focused()
    cards.first.get_by_role("link", name="its source").click()
    expect(page.locator("[data-target]")).to_contain_text("I prefer")


def test_forgetting_names_the_lessons_that_go_and_the_only_copy(visitor, recall, claude):
    session = claude.session()
    session.turn("Always run the migrations before the seed script.")
    recall.run("status", "--wait")
    recall.run("memory", "distil", "--project-dir", session.cwd)
    session.path.unlink()
    sign_in(visitor, recall)
    visitor.locator(".hit .title").click()
    visitor.get_by_role("link", name="Forget…").click()
    expect(visitor.locator(".forget li")).to_contain_text("before the seed script")
    expect(visitor.locator(".forget")).to_contain_text("The archive is the only copy")


def test_the_place_outlasts_growth_a_reload_and_a_restart(visitor, recall, claude):
    page, session = visitor, claude.session()
    for number in range(40):
        session.turn(f"question {number}", "Some lines.\n\n" * 5)
    session.user("one long turn")
    session.run("make", "\n".join(["output"] * 15))
    for number in range(150):
        session.reply(f"Part {number}.")
    sign_in(page, recall)
    recall.environment["RECALL_PORT"] = str(recall.endpoint["port"])
    page.locator(".hit .title").click()
    page.get_by_label("Turns").get_by_text("one long turn").click()
    page.get_by_text("make", exact=True).click()
    expect(page.locator("pre.result")).to_be_visible()
    part = page.get_by_text("Part 140.")
    page.wait_for_function(
        """() => {
            document.querySelector(".turn .awaited")?.scrollIntoView();
            return !document.querySelector(".turn .awaited");
        }""",
        polling=30,
    )
    part.evaluate("part => part.scrollIntoView()")
    top = part.bounding_box()["y"]

    def is_in_place():
        expect(part).to_be_in_viewport()
        settle(page)
        return part.bounding_box()["y"] == pytest.approx(top, abs=2)

    session.reply("A late part.")
    session.turn("a new question", "A new answer.")
    expect(page.locator(".turn").last).to_contain_text("A new answer.")
    expect(page.get_by_text("A late part.")).to_have_count(1)
    expect(page.get_by_label("Turns")).to_contain_text("a new question")
    assert is_in_place()
    page.reload()
    assert is_in_place()
    recall.run("stop")
    page.goto(recall.json("ui", "--no-browser")["url"])
    assert is_in_place()


def test_the_overview_says_what_doctor_and_check_would(visitor, recall, claude):
    session = claude.session()
    session.turn("keep the needle")
    recall.run("status", "--wait")
    session.path.unlink()
    recall.run("status", "--wait")
    [segment] = (recall.folder / "archive").rglob("*.zst")
    segment.unlink()
    recall.run("capture", "off")
    sign_in(visitor, recall)
    visitor.get_by_role("link", name="Overview").click()
    findings = visitor.locator("#findings")
    expect(findings.locator(".finding").first).to_contain_text(
        re.compile(f"problem.*{session.id}.*To fix it: recallctl check --deep", re.S)
    )
    wrong = [f for f in recall.json("doctor")["findings"] if f["level"] != "ok"]
    assert "capture" in [finding["check"] for finding in wrong]
    for finding in wrong:
        expect(findings).to_contain_text(finding["message"].replace("`", ""))
        expect(findings).to_contain_text(finding["fix"].replace("`", ""))


def test_a_new_history_is_kept_restored_and_forgotten(visitor, recall, claude):
    page = visitor
    sign_in(page, recall)
    expect(page.get_by_role("heading", name="No history yet")).to_be_visible()
    session = claude.session()
    session.turn("keep the needle")
    expect(page.locator(".hit")).to_contain_text("keep the needle")
    original = session.path.read_bytes()
    session.path.unlink()
    recall.run("status", "--wait")

    claude.session(day=1).turn("still on disk")
    typed = {"display": "too late", "timestamp": 1e12, "project": "/work/shop", "sessionId": "lost"}
    (claude.root / "history.jsonl").write_bytes(encode(typed))
    assert recall.json("status", "--wait")["sessions"] == 3
    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".tiles .figure").nth(1)).to_have_text("1")
    page.get_by_role("link", name="Saved from the purge").click()
    expect(page.locator(".hit .title")).to_have_text(["keep the needle"])

    page.locator(".hit .title").click()
    expect(page.locator("header .tag")).to_have_text("saved from the purge")
    page.get_by_role("button", name="Restore").click()
    expect(page.locator(".outcome")).to_contain_text(f"claude --resume {session.id}")
    assert session.path.read_bytes() == original

    page.get_by_role("link", name="Forget…").click()
    page.get_by_role("button", name="Forget").click()
    assert recall.json("query", "needle")["count"] == 1
    page.get_by_label("I understand").check()
    page.get_by_role("button", name="Forget").click()
    expect(page.get_by_role("heading", name="Forgotten")).to_be_visible()
    assert recall.json("query", "needle")["count"] == 0
    page.go_back()
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()

    recall.run("stop")
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("alert")).to_contain_text("The daemon does not answer")
