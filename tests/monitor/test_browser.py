"""The web pages in headless Chromium, which can reach nothing but this test's own server."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from engine import Job
from tests.monitor.support import HOSTILE, HOSTILE_SHOWN, eventually, held_at, history, records, served, started

__all__ = ["history"]
pytestmark = pytest.mark.peer
EXAMPLES = Path(__file__).parents[2] / "examples"


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def texts(self, selector):
        """In one step, since the page changes by itself."""
        script = "return [...document.querySelectorAll(arguments[0])].map(element => element.innerText)"
        return self.driver.execute_script(script, selector)

    def counter(self, name):
        rows = (row.split("\t") for row in self.texts("section > .counters tr"))
        return next((int(row[1].replace(",", "")) for row in rows if row[0] == name), 0)

    def click(self, selector, text=None):
        eventually(lambda: text in self.texts(selector) if text else self.texts(selector))
        links = self.driver.find_elements("css selector", selector)
        next(link for link in links if text in (None, link.text)).click()


@pytest.fixture
def browser(history):
    from selenium import webdriver

    chromium, driver_program = shutil.which("chromium"), shutil.which("chromedriver")
    assert chromium and driver_program, "install Debian's chromium and chromium-driver"
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for argument in (
        "--headless",
        "--no-sandbox",  # it cannot start one as root, or in most containers
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--window-size=1200,900",
    ):
        options.add_argument(argument)
    # Chromium makes a socket in TMPDIR, whose path has to be short.
    service = webdriver.ChromeService(driver_program, env={**os.environ, "TMPDIR": "/tmp"})
    with served() as address, webdriver.Chrome(options, service) as driver:
        driver.get(address)
        yield Browser(driver)
        assert driver.get_log("browser") == []


def test_from_the_bad_line_counter_to_a_status_and_a_log_while_the_job_runs(browser, history):
    generate = [sys.executable, EXAMPLES / "generate.py", "ufo", "--records", "5000"]
    sightings = subprocess.run(generate, capture_output=True, check=True).stdout
    bad = sum(line.count(b"\t") != 5 for line in sightings.splitlines())
    command = ("-m", "engine", "run", EXAMPLES / "ufo.py", "-", "--split-size", "64KB")
    # The job runs for as long as its standard input is open.
    with started(*command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
        job.stdin.write(sightings)
        job.stdin.flush()
        browser.click(".jobs a")  # the list was loaded before the job began
        assert browser.texts(".title .badge") == ["running"]
        eventually(lambda: browser.counter("BAD_LINES") > 20)

        job_page = browser.driver.current_url
        browser.click("section > .counters a", "BAD_LINES")
        eventually(lambda: browser.texts("td.status")[0].endswith("0 bad lines so far"))
        browser.click("a.log")
        eventually(lambda: browser.texts(".title .badge") == ["succeeded"])
        assert browser.texts("p.status") == [f"{browser.counter('BAD_LINES') // 10 * 10} bad lines so far"]
        assert browser.texts("#log pre")[0].startswith("Bad line 10 is at byte ")
        assert [record["state"] for record in records(history)] == ["running"]

        browser.driver.get(job_page)
        browser.click("summary")
        job.stdin.write(sightings)
        job.stdin.close()
        assert job.wait() == 0
    eventually(lambda: browser.texts(".title .badge") == ["succeeded"])
    assert browser.counter("BAD_LINES") == 2 * bad
    assert browser.texts("details[open]"), "an update leaves open what the user has opened"


def test_users_text_stays_text_through_updates(browser, write, tmp_path):
    handle = Job(held_at(tmp_path / "gate"), name=HOSTILE).submit(write("wait\n"), workers=0)
    try:
        browser.click(".jobs a", HOSTILE_SHOWN)
    finally:
        write("", "gate")
        handle.wait()
    eventually(lambda: browser.texts(".title .badge") == ["succeeded"])
    assert browser.texts("h1") == [HOSTILE_SHOWN]
    assert browser.texts("main script") == []
