"""An S3 server on 127.0.0.1, and a proxy that breaks connections to it.

It is SeaweedFS if `weed` is on the PATH, and moto otherwise.
"""

import json
import shutil
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

HOST = "127.0.0.1"
KEY, SECRET = "dummy-key-id", "dummy/Secret+Value"
READER = "dummy-reader-id"
"""A key that may not write."""
_SEAWEED_PARTS = ("s3", "master", "volume", "filer")


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def _seaweed_command(folder, port, others):
    identities = [
        {"name": key, "credentials": [{"accessKey": key, "secretKey": SECRET}], "actions": actions}
        for key, actions in [(KEY, ["Admin", "Read", "List", "Write"]), (READER, ["Read", "List"])]
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    ports = [f"{part}.port{kind}" for part in _SEAWEED_PARTS for kind in ("", ".grpc")]
    options = dict(zip(ports, [port, *others], strict=True)) | {
        "ip": HOST,
        "ip.bind": HOST,
        "dir": folder,
        "master.telemetry": "false",
        "volume.max": 8,
        "volume.minFreeSpace": 0,
        "filer.localSocket": "filer.sock",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
        "s3.config": folder / "s3.json",
    }
    return ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]


class S3Server:
    def __init__(self, port, checks_keys):
        import s3fs

        self.port, self.checks_keys = port, checks_keys
        self.endpoint = f"http://{HOST}:{port}"
        self.fs = s3fs.S3FileSystem(
            key=KEY,
            secret=SECRET,
            endpoint_url=self.endpoint,
            use_listings_cache=False,
            config_kwargs={"retries": {"total_max_attempts": 1}},
        )

    def url(self, path, port=None, key=KEY, secret=SECRET):
        return f"s3://{key}:{secret}@{path}?endpoint_url=http://{HOST}:{port or self.port}"

    def files(self, folder):
        """The content of each file under it, by relative name."""
        found = [name for name, entry in self.fs.find(folder, detail=True).items() if entry["type"] == "file"]
        return {name[len(folder) + 1 :]: self.fs.cat_file(name) for name in found}


@contextmanager
def running_s3(folder):
    """It has the bucket "data"."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        # One volume, so that SeaweedFS is not still making others when the tests begin.
        patch.setenv("WEED_MASTER_VOLUME_GROWTH_COPY_1", "1")
        for attempt in "123":  # another connection can take a free port before the server binds it
            with _started(folder / attempt) as (process, server):
                if _becomes_ready(process, server):
                    yield server
                    return
        pytest.fail("The S3 server did not start:\n" + (folder / attempt / "log").read_text()[-3000:])


@contextmanager
def _started(folder):
    folder.mkdir()
    port, *others = ports = free_ports(8)
    is_seaweed = shutil.which("weed") is not None
    server = S3Server(port, checks_keys=is_seaweed)
    moto = [sys.executable, "-m", "moto.server", "-H", HOST, "-p", str(port)]
    with (folder / "log").open("wb") as log:
        command = _seaweed_command(folder, port, others) if is_seaweed else moto
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        yield process, server
    finally:
        process.kill()
        process.wait()
        for part, grpc_port in zip(_SEAWEED_PARTS, ports[1::2], strict=True):  # no option moves these
            Path(f"/tmp/seaweedfs-{part}-grpc-{grpc_port}.sock").unlink(missing_ok=True)


def _becomes_ready(process, server):
    deadline = time.monotonic() + 90
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(Exception):
            socket.create_connection((HOST, server.port)).close()
            with suppress(FileExistsError):
                server.fs.call_s3("create_bucket", Bucket="data")
            # SeaweedFS takes the write that makes its first volume, and then no other until it is 15 seconds old.
            for name in ("data/first", "data/second"):
                server.fs.pipe_file(name, b"x" * 200_000)
            return True
        time.sleep(0.2)
    return False


@contextmanager
def proxy(port, allowance):
    """Yields a port that leads to `port`.

    `allowance(request_line)` gives how many bytes of the answer pass before the connection drops: None for all, and
    with 0 the request does not pass either.
    """

    class Handler(socketserver.BaseRequestHandler):
        room = None

        def handle(self):
            with suppress(OSError), socket.create_connection((HOST, port)) as server:
                threading.Thread(target=self.answer, args=(server,), daemon=True).start()
                while data := self.request.recv(1 << 16):
                    if data.startswith((b"GET /", b"HEAD /", b"PUT /", b"POST /", b"DELETE /")):
                        self.room = allowance(data.partition(b"\r\n")[0].decode())
                    if self.room == 0:
                        break
                    server.sendall(data)
                server.shutdown(socket.SHUT_RDWR)

        def answer(self, server):
            with suppress(OSError):
                while data := server.recv(1 << 16):
                    room = self.room
                    self.room = room and max(0, room - len(data))
                    self.request.sendall(data[:room])
                    if room is not None and room <= len(data):
                        break
                self.request.shutdown(socket.SHUT_RDWR)

    with socketserver.ThreadingTCPServer((HOST, 0), Handler) as listener:
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield listener.server_address[1]
        finally:
            listener.shutdown()
