"""The web pages. They only read the history."""

import re
from hmac import compare_digest
from typing import Any

from flask import Flask, Response, render_template, request
from markupsafe import Markup
from werkzeug.exceptions import HTTPException

from engine.monitor import amounts, charts
from engine.monitor.findings import findings, job_time_spent, time_spent
from engine.monitor.history import History, HistoryError, attempts_of, seconds_of, share_of
from engine.monitor.progress import percent
from engine.printable import printable_lines

# Any port is allowed, so that an SSH tunnel works. Another name could be a site that has pointed its DNS at this
# machine.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.IGNORECASE | re.ASCII)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def create_app(history: History, token: str) -> Flask:
    """Make the pages. Any account can reach the port, so a request must bring `token`, in its URL or in a cookie."""
    app = Flask(__name__)
    _set_up_templates(app)

    @app.before_request
    def refuse_foreign_hosts() -> Response | None:
        if _OWN_HOST.fullmatch(request.headers.get("Host", "")):
            return None
        return Response("These pages are served only as 127.0.0.1 or localhost.\n", 403, mimetype="text/plain")

    def is_token(given: str) -> bool:
        return compare_digest(given.encode(errors="replace"), token.encode())

    @app.before_request
    def refuse_strangers() -> Response | None:
        if is_token(request.args.get("token", "")) or is_token(request.cookies.get(_cookie_name(), "")):
            return None
        return Response("Open the address that `mrengine ui` printed, with its token.\n", 403, mimetype="text/plain")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if response.status_code != 403 and is_token(request.args.get("token", "")):
            response.set_cookie(_cookie_name(), token, httponly=True, samesite="Strict")
        return response

    @app.errorhandler(HistoryError)
    def not_in_history(error: HistoryError) -> tuple[str, int]:
        return render_template("error.html", title="Not in the history", message=str(error)), 404

    @app.errorhandler(404)
    def no_such_page(error: HTTPException) -> tuple[str, int]:
        return render_template("error.html", title="Not found", message="There is no such page."), 404

    @app.get("/")
    def jobs() -> str:
        return render_template("jobs.html", jobs=history.jobs())

    @app.get("/jobs/<id>")
    def job(id: str) -> str:
        job = history.job(id)
        return render_template("job.html", job=job, findings=findings(job), timeline=charts.timeline(job))

    @app.get("/jobs/<id>/tasks")
    def tasks(id: str) -> str:
        job = history.job(id)
        attempts = [attempt for _, attempt in attempts_of(job)]
        counter = shares = None
        if "group" in request.args and "counter" in request.args:
            counter = request.args["group"], request.args["counter"]
            shares = {a["name"]: n for a in attempts if (n := _amount(a["counters"], *counter))}
            attempts = sorted((a for a in attempts if a["name"] in shares), key=lambda a: -shares[a["name"]])
        return render_template("tasks.html", job=job, attempts=attempts, counter=counter, shares=shares)

    @app.get("/jobs/<id>/tasks/<name>")
    def task(id: str, name: str) -> str:
        job = history.job(id)
        attempt = history.attempt(job, name)
        task = attempt["name"].rpartition(".")[0]
        others = [a for _, a in attempts_of(job) if a is not attempt and a["name"].rpartition(".")[0] == task]
        return render_template("task.html", job=job, attempt=attempt, others=others, log=history.log(job, attempt))

    return app


def _cookie_name() -> str:
    """Return a name of this server's own, since browsers share cookies between ports."""
    return f"mrengine-{request.host.partition(':')[2]}"


def _amount(counters: dict[str, dict[str, int]], group: str, name: str) -> int:
    """Return a counter's amount by its names as they are shown. A link has those, since a URL cannot hold any text."""
    groups = (amounts for each, amounts in counters.items() if printable_lines(each) == group)
    return sum(amount for amounts in groups for each, amount in amounts.items() if printable_lines(each) == name)


def _as_shown(value: Any) -> Any:
    return printable_lines(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _set_up_templates(app: Flask) -> None:
    app.jinja_options = {"finalize": _as_shown, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(
        size=amounts.size,
        duration=amounts.duration,
        moment=amounts.moment,
        counted=amounts.counted,
        percent=percent,
        number="{:,}".format,
        shown=printable_lines,
    )
    app.jinja_env.globals.update(
        seconds_of=seconds_of,
        share_of=share_of,
        time_spent=time_spent,
        job_time_spent=job_time_spent,
        partition_columns=charts.partition_columns,
    )
