"""The web pages, without a browser."""

import html
import http.client
import re
import socket
import time
from urllib.parse import urlsplit

import pytest

from engine import Job
from engine.lib import Sum, Words
from engine.monitor.history import History
from engine.monitor.web import create_app
from tests.monitor.support import HOSTILE, HOSTILE_SHOWN, eventually, held_at, history, records, served
from tests.support import listed, mrengine, words

__all__ = ["history"]


@pytest.fixture
def client(history):
    client = create_app(History(), "secret").test_client()
    client.get("/?token=secret")
    return client


def crawl(client):
    """All that can be reached from the first page."""
    pages, waiting = {}, ["/"]
    while waiting:
        if (link := waiting.pop()) not in pages:
            with client.get(link) as response:
                assert response.status_code == 200, link
                pages[link] = response.text
            links = re.findall(r'(?:href|src)="([^"#]*)', pages[link])
            assert all(re.match("/(?!/)", each) for each in links), "nothing comes from another site"
            waiting += map(html.unescape, links)
    return pages


def test_users_text_stays_text_on_every_page(client, write):
    def mapper(offset, line, context):
        context.set_status(HOSTILE)
        context.increment(HOSTILE, HOSTILE + "\udcff")
        print(HOSTILE)
        for _ in range(10_000):
            yield HOSTILE, 1

    def failing(key, values):
        raise ValueError(HOSTILE)

    path = write("a\n", "<script>\x1b.txt")
    Job(mapper, listed, name=HOSTILE, partitions=3).then(Job(map_only=True)).run(path)
    with pytest.raises(Exception, match="reducer"):
        Job(mapper, failing, name=HOSTILE).run(path)
    pages = {link: page for link, page in crawl(client).items() if not link.startswith("/static")}
    assert len(pages) > 20
    for page in pages.values():
        assert html.escape(HOSTILE_SHOWN) in page
        assert not re.search("<script>|[\x1b\x07\x9b\u202e]", page)
    counted = [page for link, page in pages.items() if "script" in link]
    assert len(counted) == 2
    assert all("m-00000.0" in page and "r-00000.0" not in page for page in counted)


def test_it_says_when_one_key_dominates(client, write):
    Job(words, listed).run(write("".join(f"hot k{n}\n" for n in range(20_000))))
    assert "The key 'hot' has 20,000 values, 50% of all" in html.unescape(client.get("/jobs/last").text)
    Job(words, listed).run(write("".join(f"k{n % 4}\n" for n in range(40_000))))
    assert "One key dominates" not in client.get("/jobs/last").text


def test_it_says_when_the_python_mapper_dominates(client, write):
    def slow(key, value):
        time.sleep(0.6)
        yield key, 1

    Job(slow, Sum()).run(write("a\n"))
    page = client.get("/jobs/last").text
    assert "The Python mapper dominates" in page
    assert all(name in page for name in ("reading", "user code", "sorting", "spilling", "merging", "writing"))
    Job(Words(), slow).run(write("a\n"))
    assert "dominates" not in client.get("/jobs/last").text


def test_a_running_job_is_live(client, history, write, tmp_path):
    handle = Job(held_at(tmp_path / "gate")).submit(write("wait\n"), workers=0)
    try:
        eventually(lambda: "at the gate" in client.get("/jobs/last/tasks").text)
        assert all("data-live" in page for link, page in crawl(client).items() if "static" not in link)
    finally:
        write("", "gate")
        handle.wait()
    assert "data-live" not in client.get("/jobs/last").text
    assert "No job is running" in client.get("/").text


def test_it_is_read_only_and_serves_only_the_history(client, history, write):
    Job().run(write("a\n"))
    id = records(history)[0]["id"]
    for method in (client.post, client.put, client.delete):
        assert method(f"/jobs/{id}").status_code == 405
    for path in ("/jobs/none", "/jobs/..", f"/jobs/{id}/tasks/job", f"/jobs/{id}/tasks/..%2F..%2Fin.txt", "/other"):
        assert client.get(path).status_code == 404


def test_the_server_refuses_foreign_hosts(history):
    with served() as address:
        port, query = urlsplit(address).port, urlsplit(address).query
        for host, status in [
            (f"127.0.0.1:{port}", 200),
            ("localhost:9000", 200),
            (f"site.invalid:{port}", 403),
            ("localhost.site.invalid", 403),
            ("127.0.0.1@site.invalid", 403),
            ("", 403),
        ]:
            for path in ("/", "/static/live.js"):
                connection = http.client.HTTPConnection("127.0.0.1", port)
                connection.request("GET", f"{path}?{query}", headers={"Host": host})
                response = connection.getresponse()
                assert response.status == status, host
                assert "default-src 'self'" in response.headers["Content-Security-Policy"]
                connection.close()


def test_nothing_is_served_without_the_token(client, write):
    Job(name="private").run(write("a\n"))
    stranger = client.application.test_client()
    for link in [*crawl(client), "/?token=", "/?token=secre", "/?token=%C3%A9", "/other"]:
        response = stranger.get(link)
        assert (response.status_code, response.headers.get("Set-Cookie")) == (403, None), link
        assert "private" not in response.text


def test_each_server_has_a_new_token(history):
    with served() as first, served() as second:
        assert urlsplit(first).query != urlsplit(second).query


def test_a_port_that_is_taken(history):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = mrengine("ui", "--port", taken.getsockname()[1], text=True)
    assert done.returncode == 1
    assert "choose another with --port" in done.stderr
