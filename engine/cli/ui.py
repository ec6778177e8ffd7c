"""Serve read-only web pages of running and finished jobs, on 127.0.0.1."""

import logging
import os
import secrets
import socket
from argparse import ArgumentParser, Namespace

from werkzeug.serving import make_server

from engine.errors import JobError
from engine.monitor.history import History
from engine.monitor.web import create_app

_ADDRESS = "127.0.0.1"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8088, metavar="N", help="default: 8088; 0 takes any free port")


def run(arguments: Namespace) -> None:
    token = secrets.token_hex(24)
    app = create_app(History(), token)
    if not 0 <= arguments.port <= 65535:
        raise JobError(f"--port must be from 0 to 65535, not {arguments.port}")
    try:
        listener = socket.create_server((_ADDRESS, arguments.port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise JobError(f"cannot listen on port {arguments.port}: {reason}; choose another with --port") from error
    with listener:
        port = listener.getsockname()[1]
        logging.getLogger("werkzeug").setLevel(logging.ERROR)  # Open pages ask every second.
        server = make_server(_ADDRESS, port, app, threaded=True, fd=listener.fileno())
        print(f"The jobs are at http://{_ADDRESS}:{port}/?token={token} (Ctrl-C stops this server)", flush=True)
        server.serve_forever()
