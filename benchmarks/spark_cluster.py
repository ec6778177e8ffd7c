"""A real standalone Spark cluster on 127.0.0.1, from the `pyspark` package, for the tests and the benchmarks."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

HOST = "127.0.0.1"
ENVIRONMENT = {"SPARK_LOCAL_IP": HOST, "SPARK_LOCAL_HOSTNAME": HOST, "PYSPARK_PYTHON": sys.executable}
SETTINGS = {
    "spark.driver.bindAddress": HOST,
    "spark.driver.host": HOST,
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


@contextmanager
def standalone(folder: Path, cores: int = 1, memory: str = "4g") -> Iterator[str]:
    """The URL of a master with two workers of that many cores. Their logs and files go into `folder`."""
    import pyspark

    home = Path(pyspark.__file__).parent
    environment = {
        **os.environ,
        **ENVIRONMENT,
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_DIRS": str(folder / "local"),
    }
    java = str(Path(os.environ["JAVA_HOME"], "bin/java")) if "JAVA_HOME" in os.environ else "java"
    light = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dspark.master.rest.enabled=false"]
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    url = f"spark://{HOST}:{port}"

    with ExitStack() as stack:

        def start(name: str, host: str, main: str, *arguments: str) -> subprocess.Popen[bytes]:
            command = [java, *light, "-cp", f"{home}/jars/*", f"org.apache.spark.deploy.{main}"]
            with (folder / f"{name}.log").open("wb") as log:
                process = subprocess.Popen(
                    [*command, "--host", host, "--webui-port", "0", *arguments],
                    env={**environment, "SPARK_LOCAL_HOSTNAME": host},
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
            stack.callback(_stop, process)
            return process

        master = start("master", HOST, "master.Master", "--port", str(port))
        _wait_for(folder / "master.log", "I have been elected leader", master)
        options = ("--cores", str(cores), "--memory", memory)
        # Two names for the one address, since Spark speculates only on another host.
        names = {"worker-1": HOST, "worker-2": "localhost"}
        workers = [start(n, names[n], "worker.Worker", *options, "--work-dir", str(folder / n), url) for n in names]
        for name, worker in zip(names, workers, strict=True):
            _wait_for(folder / f"{name}.log", "Successfully registered", worker)
        yield url


def _wait_for(log: Path, text: str, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 120
    while text not in log.read_text():
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"Spark did not start:\n{log.read_text()[-3000:]}")
        time.sleep(0.1)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """With its executors and their Python processes."""
    family = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
    process.kill()
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()
