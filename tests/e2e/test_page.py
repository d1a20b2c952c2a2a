"""The HTML report, used in a browser."""

import pytest
from browser import start_browser
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

pytestmark = pytest.mark.slow


class Page:
    def __init__(self, browser, path):
        self.browser, self.size = browser, path.stat().st_size
        browser.get(path.as_uri())

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.all(selector)[0]

    def hover(self, selector):
        self.browser.execute_script("arguments[0].scrollIntoView()", self.one(selector))
        ActionChains(self.browser).move_to_element(self.one(selector)).perform()
        return self.one("#tip").text

    def rows(self):
        return [row.text for row in self.all("#kernels tbody tr")]


@pytest.fixture(scope="module")
def browser():
    with start_browser() as driver:
        yield driver


@pytest.fixture
def open_page(numtrace, browser, tmp_path):
    def open_page(a, b):
        numtrace.diff(a, b, "--html", tmp_path / "report.html")
        return Page(browser, tmp_path / "report.html")

    yield open_page
    assert browser.get_log("browser") == []


def test_the_page_leads_to_the_culprit(numtrace, torch, open_page):
    commands = [torch.python("planted.py", "--hostile", *fault) for fault in ([], ["b=1.25@1"])]
    page = open_page(*(numtrace.record(c, "--snapshot", "op=scale,step=1") for c in commands))
    assert page.one("h1").text.startswith("diverged planted::scale in layers.b</script><img")
    assert "b=1.25@1" in page.one("#runs").text

    assert "step 1\nerror 0.2" in page.hover("#curve circle.mark")
    assert "layers.b" in page.hover("#heat rect.outline")
    assert "largest difference" in page.hover("#snapshots canvas")
    assert "768 of 768 elements differ" in page.one("#snapshots").text

    assert page.rows()[0].startswith("culprit") and "planted::scale" in page.rows()[0]
    page.one("#kernels input").send_keys("ADDMM head")
    assert [row.split()[:2] for row in page.rows()] == [["inherited", "head"]]
    page.hover("#curve circle.mark")
    ActionChains(page.browser).click().perform()
    assert [row.split()[0] for row in page.rows()] == ["culprit"]
    Select(page.one("#kernels select")).select_by_value("uncompared")
    assert page.rows() == []

    assert page.all("img") == [] and page.browser.title == "numtrace: diverged"


def test_a_page_without_operators_says_why(numtrace, open_page):
    empty = numtrace.record(["true"])
    page = open_page(empty, empty)
    assert "holds no operators" in page.one("h1").text
    assert not page.one("#curve").is_displayed()


def test_a_million_operators_make_a_small_page(numtrace, torch, open_page):
    run = numtrace.record(torch.python("count_up.py", "1000000"))
    page = open_page(run, run)
    assert "1,000,00" in page.one("#curve .note").text
    assert page.size < 5_000_000 and len(page.all("*")) < 1000
