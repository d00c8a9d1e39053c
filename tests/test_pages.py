"""`opconform report`, as a user calls it. The last tests open its page in Chromium."""

import gzip
import json
import os
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from opconform.conformance.cli import main

HOSTILE = 'a|b \\| `c` ``` <img src=x onerror="window.ran=1"></script> [d](http://e.test) *f* &amp; \'"\n# g\n```\n- h'
MAP = {
    "wrong": 2,
    "elements": 6,
    "axes": [
        {"name": "row", "size": 3, "first": 2, "last": 2, "strip": "009"},
        {"name": "column", "size": 2, "first": 0, "last": 1, "strip": "33"},
    ],
    "grid": {"axes": [0, 1], "rows": ["00", "00", "99"]},
}
TRACED = {
    "id": "seam",
    "title": "A seam",
    "kind": "wrong-result",
    "rule": "conv2d.sum",
    "backends": ["mine"],
    "cause": "The last `row` is skipped.",
    "script": "seam.py",
    "cases": ["conv2d/core/*/wrong*"],
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def result(case, verdict="pass", backend="mine", **fields):
    op, level, dtype, _ = case.split("/")
    return {"backend": backend, "op": op, "case": case, "level": level, "dtype": dtype, "verdict": verdict, **fields}


def write_run(path, results, described=(), **fields):
    names = dict.fromkeys(each["backend"] for each in results)
    backends = [{"name": name, "ops": ["conv2d"], "version": "1.0", **dict(described)} for name in names]
    header = {"format": 1, "suite_version": "0.1", "goldens_digest": "d", "processor": "p", "arithmetic": "strict"}
    Path(path).write_text(json.dumps({**header, "backends": backends, "results": results, **fields}))
    return path


def mixed_run():
    results = [
        result("conv2d/core/float32/right", share=0.25, ulps=1),
        result("conv2d/core/float32/wrong-1", "fail", kind="value", share=40, ulps=9, message="off", error_map=MAP),
        result("conv2d/core/float16/wrong-2", "fail", kind="value", share="Infinity", ulps="Infinity", message="NaN"),
        result("conv2d/edge/float32/aborts", "crash", kind="crash", known="their bug 7"),
        result("lrn/errors/float32/rank", "fail", kind="accepted"),
        result("lrn_grad/core/float32/any", "unsupported", message="no gradient"),
        result("conv2d/core/float32/right", backend="other", share=0, ulps=0),
        result("lrn/errors/float32/rank", backend="other"),
    ]
    cases = [each["case"] for each in results[2:0:-1]]
    finding = {"backend": "mine", "op": "conv2d", "symptom": "wrong values", "cases": cases, "condition": "only with X"}
    return write_run("mixed.json", results, findings=[finding])


def hostile_run():
    texts = dict.fromkeys(("message", "log", "rule", "rule_text", "call", "rerun", "known"), HOSTILE)
    error_map = {**MAP, "axes": [{**axis, "name": HOSTILE} for axis in MAP["axes"]]}
    results = [
        result("conv2d/core/float32/a", "fail", HOSTILE, kind="value", error_map=error_map, **texts),
        result("lrn/core/float32/b", "unsupported", HOSTILE, message=HOSTILE),
        result("lrn/core/float32/b", "unsupported", "idle", message=HOSTILE),
    ]
    finding = {"backend": HOSTILE, "op": HOSTILE, "symptom": HOSTILE, "cases": [results[0]["case"]], "matches": HOSTILE}
    described = {"version": HOSTILE, "route": HOSTILE, "settings": {HOSTILE: HOSTILE}}
    return write_run("hostile.json", results, described, findings=[finding], processor=HOSTILE, complete=False)


def write_findings(*changes):
    Path("traced").mkdir(exist_ok=True)
    Path("traced/seam.py").write_text("print('the seam')\n")
    tables = [[f"{key} = {json.dumps(value)}" for key, value in (TRACED | each).items()] for each in changes]
    Path("traced/findings.toml").write_text("".join("\n".join(["[[finding]]", *table, ""]) for table in tables))
    return "--findings", "traced"


def markdown_of(*arguments, status=0):
    assert main(["report", *arguments, "--markdown", "out.md"]) == status
    return Path("out.md").read_text("utf-8").replace("&nbsp;", " ")


def section(text, heading):
    depth = heading.index(" ")
    return re.split(rf"\n#{{1,{depth}}} ", text.split(f"\n{heading}\n")[1])[0]


def cells(text, heading, backend):
    """The backend's row of the first table under the heading, by column."""
    lines = [line for line in section(text, heading).splitlines() if line.startswith("|")]
    row = next(line for line in lines if line.startswith(f"| `{backend}`"))
    plain = re.sub(r"</?sub>|\*\*", "", row).replace("<br>", "; ")
    return dict(zip(*(line.strip("| ").split(" | ") for line in (lines[0], plain))))


def test_only_a_cell_whose_every_case_passed_has_the_tick():
    text = markdown_of(mixed_run())
    mine, other = (cells(text, "## Matrix", backend) for backend in ("mine", "other"))
    assert mine["conv2d"] == "✗ 2 wrong; 1 crash, 1 pass, (1 known)"
    assert (mine["lrn"], mine["lrn grad"]) == ("△ 1 refusal", "∅ unsupported")
    assert (other["conv2d"], other["lrn"], other["lrn grad"]) == ("◐ 1 pass; 3 not run", "✓ 1 pass", "… not run")
    assert cells(text, "### By level", "mine")["edge"] == "↯ 1 crash; (1 known)"
    assert cells(text, "### By dtype", "mine")["float16"] == "✗ 1 wrong"
    assert cells(text, "## Accuracy", "mine")["conv2d"] == "0.25; ✗ 2 beyond"


def test_a_real_run_of_a_few_cases_is_not_shown_as_a_pass_of_the_op(capsys):
    Path("flipped.py").write_text(
        "from opconform.backends import load\n"
        "def conv2d(x, w, **attrs): return load('numpy').conv2d(x, w[::-1], **attrs)\n"
    )
    backends = ["--backend", "numpy", "--backend", str(Path("flipped.py").resolve())]
    main(["run", *backends, "--op", "conv2d", "--level", "edge", "--dtype", "float64", "--json", "run.json"])
    capsys.readouterr()
    assert main(["report", "run.json"]) == 0
    text = capsys.readouterr().out.replace("&nbsp;", " ")
    assert re.fullmatch(r"◐ \d+ pass; [\d,]+ not run", cells(text, "## Matrix", "numpy")["conv2d"])
    assert cells(text, "### By level", "flipped.py")["stream"] == "… not claimed"
    assert "rerun with: opconform run --backend flipped.py -k conv2d/edge/float64/" in text
    assert "where the errors lie" in section(text, "### Wrong results")
    assert Path.cwd().name not in text


REFUSED = result("conv2d/core/float32/a", "fail", kind="refused", message="no licence")


@pytest.mark.parametrize(
    ("results", "symptom"),
    [
        ([result("conv2d/core/float32/a", "unsupported", message="no licence")], "it ran no case"),
        ([REFUSED, result("conv2d/edge/float32/may-be-refused")], "no valid call returned"),
        ([REFUSED | {"verdict": "crash", "kind": "crash"}], "no valid call returned"),
        ([REFUSED | {"kind": "missing"}], "no valid call returned"),
        ([REFUSED | {"kind": "value"}], None),
        ([REFUSED, result("conv2d/errors/float32/b")], None),
        ([result("conv2d/errors/float32/b", "crash", kind="crash")], None),
    ],
)
def test_a_broken_set_up_gets_no_score(results, symptom):
    text = markdown_of(write_run("run.json", results))
    assert (cells(text, "## Matrix", "mine")["conv2d"] == "⊘ broken set-up") == bool(symptom)
    assert (f"{symptom}. `no licence`" in text) == bool(symptom)


def test_parts_merge_and_only_the_backends_of_an_incomplete_one_are_marked():
    write_run("a.json", [result("lrn/core/float32/a"), result("lrn/core/float32/a", backend="other")])
    write_run("b.json", [result("lrn/edge/float32/b")], complete=False)
    Path("b.json.gz").write_bytes(gzip.compress(Path("b.json").read_bytes()))
    text = markdown_of("a.json", "b.json.gz")
    mine, other = (cells(text, "## Matrix", backend) for backend in ("mine", "other"))
    assert (mine["backend"], mine["lrn"], other["backend"]) == ("`mine` incomplete", "✓ 2 pass", "`other`")


def test_backends_given_by_path_stay_apart_without_their_folders():
    names = ["/home/kernel.py", "/srv/b/kernel.py"]
    results = [REFUSED | {"backend": name, "rerun": f"run {name}", "log": "in /home/me/x.py"} for name in names]
    text = markdown_of(write_run("run.json", results, {"route": "/srv/b/lib.so"}))
    assert "| `kernel.py` |" in text and "| `kernel.py (2)` |" in text
    assert "/home" not in text and "/srv" not in text


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"arithmetic": "tf32"}, "differ in arithmetic"),
        ({"suite_version": "9"}, "differ in suite version"),
        ({"goldens_digest": "e"}, "differ in goldens digest"),
        ({"processor": "q"}, "differ in processor"),
        ({"described": {"version": "2.0"}}, "differ in the version of 'mine'"),
        ({"described": {"settings": {"device": "gpu"}}}, "differ in the settings of 'mine'"),
        ({"results": [result("lrn/core/float32/a")]}, "two results for 'lrn/core/float32/a'"),
        ({"format": 2}, "upgrade opconform"),
        ({"arithmetic": "exact"}, "unknown arithmetic"),
        ({"results": [REFUSED | {"share": 10**400}]}, "damaged"),
        ({"results": [REFUSED | {"op": "\ud800"}]}, "is not a name"),
        ({"backends": []}, "lists no backend"),
        ({"backends": [{"name": "x", "ops": []}]}, "not among its backends"),
        ({"results": [REFUSED | {"error_map": {"wrong": 1}}]}, "error_map"),
        ({"results": [REFUSED | {"error_map": MAP | {"grid": {"axes": [0, 5], "rows": ["1"]}}}]}, "error_map"),
        ({"findings": [{"backend": "mine", "op": "lrn", "symptom": "", "cases": ["x"]}]}, "did not fail"),
    ],
)
def test_runs_that_do_not_agree_or_are_damaged_are_refused(change, complaint, capsys):
    write_run("a.json", [result("lrn/core/float32/a")])
    write_run("b.json", **{"results": [result("lrn/core/float32/b")], **change})
    assert main(["report", "a.json", "b.json", "--html", "out.html"]) == 2
    error = capsys.readouterr().err
    assert complaint in error and "b.json" in error
    assert not Path("out.html").exists()


@pytest.mark.parametrize(
    "content",
    [b"", b"{}", gzip.compress(b"[1]", mtime=0), gzip.compress(b"{", mtime=0), gzip.compress(b"{}", mtime=0)[:-9]],
)
def test_a_bad_gzip_file_is_named(content, capsys):
    Path("run.json.gz").write_bytes(content)
    assert main(["report", "run.json.gz"]) == 2
    assert capsys.readouterr().err.startswith("opconform: run.json.gz is not")


def test_a_run_is_never_overwritten():
    before = Path(mixed_run()).read_bytes()
    assert main(["report", "mixed.json", "--html", "./mixed.json"]) == 2
    assert Path("mixed.json").read_bytes() == before


def test_findings_are_kept_apart_by_kind():
    text = markdown_of(mixed_run())
    wrong = section(text, "### Wrong results")
    assert "Only with X" in wrong and "Smallest case: `conv2d/core/float16/wrong-2`" in wrong
    assert "Known: `their bug 7`" in section(text, "### Crashes and hangs")
    assert "lrn/errors/float32/rank" in section(text, "### Differences in what is refused")
    assert "ntraced" not in text


def test_a_failure_belongs_to_the_first_finding_that_covers_it(capsys):
    findings = write_findings(
        {"id": "nan", "title": "First", "message": "NaN"},
        {"id": "abort", "title": "Aborts", "kind": "crash", "cases": ["*"], "symptoms": ["crash"]},
        {"id": "lax", "title": "Lax", "kind": "refusal", "cases": ["*"]},
        {"id": "fuzzed", "title": "Fuzzed", "cases": [], "found_by": "fuzz"},
        {},
    )
    text = markdown_of(mixed_run(), *findings, "--require-traced")
    assert "Every failure is traced" in text and capsys.readouterr().err == ""
    for title, case in {"✗ First": "wrong-2", "✗ A seam": "wrong-1", "↯ Aborts": "aborts", "△ Lax": "rank"}.items():
        finding = section(text, f"#### {title}")
        assert "`mine` (`1.0`): 1 case\n" in finding and case in finding and "print('the seam')" in finding
    assert "found by fuzzing" in section(text, "#### ✗ Fuzzed")


def test_what_is_left_is_untraced_and_loses_the_clues_of_the_whole_group(capsys):
    arguments = [mixed_run(), *write_findings({"message": "NaN"})]
    text = markdown_of(*arguments)
    assert "3 failures untraced" in text and "with X" not in text
    assert "wrong-1" in section(text, "#### ✗ Untraced: `mine`, conv2d: wrong values")
    assert capsys.readouterr().err.count("untraced: mine") == 3
    markdown_of(*arguments, "--require-traced", status=1)


def test_a_finding_that_covers_nothing_is_reported(capsys):
    arguments = [mixed_run(), *write_findings({"cases": ["*"]}, {"id": "gone", "title": "Gone"})]
    assert "Gone" not in markdown_of(*arguments)
    assert capsys.readouterr().err == "the finding gone covers no failure\n"
    markdown_of(*arguments, "--require-traced", status=1)


@pytest.mark.parametrize(
    ("processors", "applies"),
    [("With avx2", True), ("with sve", False), ("without avx2", False), ("without sve", True)],
)
def test_a_finding_for_other_processors_excuses_nothing(processors, applies):
    run = write_run("run.json", [result("conv2d/core/float32/wrong", "fail", kind="value")], processor="p, avx2")
    text = markdown_of(run, *write_findings({"processors": processors}), "--require-traced", status=int(not applies))
    finding = section(text, "#### ✗ A seam")
    assert f"those {processors.lower()}" in finding and ("not on this processor" in finding) != applies
    assert ("Untraced" in text) != applies


def test_findings_with_a_bom_and_crlf_read_the_same():
    arguments = [mixed_run(), *write_findings({})]
    clean = markdown_of(*arguments)
    for path in Path("traced").iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert markdown_of(*arguments) == clean


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"id": "seam"}, "an earlier finding has the id"),
        ({"id": "a b"}, "may hold only"),
        ({"symptom": ["value"]}, "unknown key 'symptom'"),
        ({"kind": "wrong"}, "unknown kind"),
        ({"rule": "conv2d.summ"}, "no rule"),
        ({"cases": "conv2d/*"}, "finding.cases"),
        ({"cases": []}, "needs backends, and cases"),
        ({"found_by": "luck"}, "found_by"),
        ({"processors": "with avx512"}, "one of avx2, avx512f"),
        ({"script": "../mixed.json"}, "is not in traced"),
        ({"script": "absent.py"}, "cannot read"),
        ({"title": None}, "not valid TOML"),
    ],
)
def test_a_bad_finding_is_refused(change, complaint, capsys):
    assert main(["report", mixed_run(), *write_findings({}, {"id": "second", **change})]) == 2
    assert complaint in capsys.readouterr().err


class Rendered(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(MarkdownIt().enable(["table", "strikethrough"]).render(markdown))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_text_stays_text_in_markdown():
    findings = write_findings({"title": HOSTILE, "cause": "1. " + HOSTILE, "backends": ["idle"], "found_by": "fuzz"})
    hostile = Rendered(markdown_of(hostile_run(), *findings))
    for path in (Path("hostile.json"), Path("traced/findings.toml")):
        path.write_text(path.read_text().replace(json.dumps(HOSTILE)[1:-1], "tame"))
    tame = Rendered(markdown_of("hostile.json", *findings))
    assert [tag for tag in hostile.tags if tag != "code"] == [tag for tag in tame.tags if tag != "code"]
    assert hostile.texts.count(" ".join(HOSTILE.split())) == tame.texts.count("tame")


def test_pages_stay_small_with_many_findings():
    results = [result(f"conv2d/core/float32/{n}", "fail", kind="value", message=f"{n} " * 500) for n in range(600)]
    findings = [{"backend": "mine", "op": "conv2d", "symptom": "wrong", "cases": [each["case"]]} for each in results]
    text = markdown_of(write_run("run.json", results, findings=findings), "--html", "out.html")
    assert len(text) < 100_000 and "The HTML page lists 440 more." in text
    assert Path("out.html").stat().st_size < 500_000


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = ["headless", "no-first-run", "window-size=1280,900"]
    flags += [f"disable-{what}" for what in ("gpu", "quic", "background-networking", "component-update", "sync")]
    for flag in flags + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    # Given the driver's path, Selenium does not start its manager, which downloads drivers and sends statistics.
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        browser.implicitly_wait(30)
        yield browser


class Page:
    def __init__(self, browser, *arguments):
        assert main(["report", *arguments, "--html", "out.html"]) == 0
        self.browser = browser
        browser.get(Path("out.html").resolve().as_uri())
        self.find(".case")

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def click(self, selector):
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", self.find(selector))
        self.find(selector).click()

    def texts(self, selector):
        script = "[...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility()).map(e => e.textContent)"
        return self.browser.execute_async_script(f"setTimeout(() => arguments[1]({script}), 50)", selector)

    def names(self):
        return [case.rpartition("/")[2] for case in self.texts(".case .line code")]


def test_the_filters_in_a_browser(browser):
    page = Page(browser, mixed_run())
    assert page.names()[:4] == ["wrong-2", "wrong-1", "aborts", "rank"] and len(page.names()) == 8
    for field, value, names in [
        ("backend", "other", ["right", "rank"]),
        ("op", "lrn", ["rank", "rank"]),
        ("level", "edge", ["aborts"]),
        ("dtype", "float16", ["wrong-2"]),
        ("verdict", "unsupported", ["any"]),
        ("verdict", "known failure", ["aborts"]),
        ("verdict", "any failure", ["wrong-2", "wrong-1", "aborts", "rank"]),
    ]:
        page.click("#clear")
        page.click(f"#filters [name={field}] [value='{value}']")
        assert page.names() == names
    page.find("[name=text]").send_keys("CONV2D off")
    assert page.names() == ["wrong-1"]
    browser.refresh()
    page.click(".case summary")
    assert page.names() == ["wrong-1"] and page.texts("#count") == ["1 of 8 results"]
    assert len(page.texts(".case .map rect.hot")) == 1 + 2 + 2

    page.click("[data-axis=op] td.refusal a")
    assert page.texts(".case bdi") == ["mine"] and page.names() == ["rank"]
    page.click(".finding .links a")
    assert page.names() == ["wrong-2", "wrong-1"]
    assert len(page.texts(".finding")) == 3
    page.click("[data-axis=op] tr:last-child th a")
    assert page.texts(".finding") == [] and page.texts(".kind > p") == ["None."] * 3
    assert page.texts(".plot rect") == ["0.178 to 0.3162: 1", "31.6 to 56.23: 1", "above 1000: 1", "exact: 1"]
    assert page.texts(".plot rect.beyond") == ["31.6 to 56.23: 1", "above 1000: 1"]

    page = Page(browser, write_run("many.json", [result(f"lrn/core/float32/{n}") for n in range(70)]))
    browser.refresh()
    page.click("#more:not([hidden])")
    assert len(set(page.names())) == 70 and page.texts("#more") == []


def test_text_stays_text_in_a_browser(browser):
    findings = write_findings({"title": HOSTILE, "cause": HOSTILE, "backends": ["idle"], "found_by": "fuzz"})
    Path("traced/seam.py").write_text(HOSTILE)
    page = Page(browser, hostile_run(), *findings)
    page.click("[data-axis=op] td.wrong-result a")
    page.click(".case summary")
    assert page.texts(".case bdi") == page.texts("pre.script") == [HOSTILE]
    assert page.texts(".case pre")[0].startswith(HOSTILE)
    assert page.texts(".case .strips span")[0] == page.texts(".finding .strips span")[0] == HOSTILE
    assert page.texts("img, [src], a:not([href^='#'])") == [] and browser.execute_script("return window.ran") is None
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []
