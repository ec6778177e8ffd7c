"""Commands to be timed, and short ways to spell the usual ones."""

import importlib.util
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmarks.cache import Input

HERE = Path(__file__).parent
OURS = "ours"
MRENGINE = str(Path(sys.executable).with_name("mrengine"))
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Program:
    """A command whose answer is `{output}`: one file, or a folder of `part-*` files.

    `{input}`, `{output}`, `{scratch}` and `{cores}` in `argv` are filled in for each run.
    """

    name: str
    argv: tuple[str, ...]
    needs: str | None = None  # a module without which it is left out
    env: dict[str, str] = field(default_factory=dict)
    once: bool = False  # too slow to repeat
    answers: bool = True  # a floor writes nothing to compare
    input: Input | None = None  # in place of the row's
    side: Input | None = None  # a second input, whose path is the last argument

    def command(self, source: Path, output: Path, scratch: Path) -> list[str]:
        argv = list(self.argv)
        # Not str.format: an awk program in an argument has braces of its own.
        for name, value in {"input": source, "output": output, "scratch": scratch, "cores": CORES}.items():
            argv = [argument.replace(f"{{{name}}}", str(value)) for argument in argv]
        return argv

    def named(self, name: str) -> "Program":
        return replace(self, name=name)

    def as_floor(self, name: str) -> "Program":
        return replace(self, name=name, answers=False)

    def interpreted(self) -> "Program":
        """Return this program with the engine's compiler off, so that it can be compared with interpreted code."""
        return replace(self, env=self.env | {"MRENGINE_JIT": "0"})

    def under(self, python: Path) -> "Program":
        """Return this program as run by another Python, and by the `mrengine` command that lies beside it."""
        others = {sys.executable: str(python), MRENGINE: str(python.with_name("mrengine"))}
        return replace(self, argv=tuple(others.get(argument, argument) for argument in self.argv))

    @property
    def is_peer(self) -> bool:
        """Whether it gives the answer without this checkout's engine."""
        return self.answers and self.name != OURS and self.needs != "engine" and MRENGINE not in self.argv

    def missing(self) -> str | None:
        """Return the name of whatever must be installed first."""
        if self.needs and importlib.util.find_spec(self.needs) is None:
            return self.needs
        return None if shutil.which(self.argv[0]) else self.argv[0]


def script(path: str, *arguments: str) -> tuple[str, ...]:
    """The command `python benchmarks/PATH INPUT OUTPUT ARGUMENTS...`."""
    return (sys.executable, str(HERE / path), "{input}", "{output}", *arguments)


def mrengine(command: str, *options: str) -> Program:
    return Program(OURS, (MRENGINE, command, "{input}", "-o", "{output}", *options))


def job(file: str, *arguments: str) -> Program:
    """Our side as a script in `jobs/`."""
    return Program(OURS, script(f"jobs/{file}", *arguments), needs="engine")


def duckdb(file: str, *arguments: str) -> Program:
    return Program("duckdb", script(f"peers/{file}", *arguments), needs="duckdb")


def polars(file: str, *arguments: str) -> Program:
    return Program("polars", script(f"peers/{file}", *arguments), needs="polars")


def pyspark(file: str, *arguments: str) -> Program:
    env = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    return Program("pyspark", script(f"peers/{file}", "{cores}", *arguments), "pyspark", env, once=True)


class Hadoop(Program):
    """A job of peers/HadoopJobs.java, on the client jars in PySpark. It is compiled before the clock starts."""

    def command(self, source: Path, output: Path, scratch: Path) -> list[str]:
        spec = importlib.util.find_spec("pyspark")
        assert spec is not None and spec.origin is not None
        jars = Path(spec.origin).with_name("jars")
        wanted = ["hadoop-client-*", "slf4j-api-*", "jcl-over-slf4j-*", "snappy-java-*"]
        path = os.pathsep.join([str(scratch), *(str(jar) for pattern in wanted for jar in jars.glob(pattern))])
        subprocess.run(["javac", "-cp", path, "-d", scratch, HERE / "peers/HadoopJobs.java"], check=True)
        java, *rest = super().command(source, output, scratch)
        return [java, "-cp", path, *rest]


def hadoop(name: str) -> Program:
    argv = ("java", "-Xmx4g", "-XX:+UseParallelGC", "HadoopJobs", "{input}", "{output}", "{scratch}", "{cores}", name)
    return Hadoop("hadoop", argv, needs="pyspark", once=True)


def shell(name: str, line: str, *arguments: str) -> Program:
    """A line for bash in the C locale, with the input, the output and a scratch folder as $1, $2 and $3."""
    argv = ("bash", "-o", "pipefail", "-c", line, "bash", "{input}", "{output}", "{scratch}", *arguments)
    return Program(name, argv, env={"LC_ALL": "C"})


def mrjob(file: str) -> Program:
    options = ("--runner=local", "--num-cores={cores}", "--no-conf", "--no-bootstrap-mrjob")
    argv = (sys.executable, str(HERE / "peers" / file), *options, "--output-dir={output}", "{input}")
    return Program("mrjob", argv, needs="mrjob", once=True)


def gnu_sort(memory: str = "50%") -> Program:
    executable = shutil.which("gsort") or "sort"  # Homebrew's name for it
    argv = (executable, "-S", memory, "--parallel={cores}", "-T", "{scratch}", "-o", "{output}", "{input}")
    return Program("gnu-sort", argv, env={"LC_ALL": "C"})


def mapper_alone(file: str, function: str) -> Program:
    """The floor of a Python job: the mapper of `jobs/FILE` on all cores, with its pairs dropped."""
    floor = str(HERE / "floors/mapper_alone.py")
    argv = (sys.executable, floor, "{input}", "{cores}", str(HERE / "jobs" / file), function)
    return Program("mapper-alone", argv, answers=False)


COPY = Program("copy", ("dd", "if={input}", "of={output}", "bs=1048576"), answers=False)
PYTHON_START = Program("python-start", (sys.executable, "-c", "pass"), answers=False)
