"""Hadoop's settings: their old and new names, their defaults, and those that are refused."""

import os
import re

from engine.errors import JobError, describe
from engine.storage.urls import is_url
from engine.streaming.flags import Flags, warn
from engine.streaming.paths import shown

# This gives the old name and the default of each setting, by its new name.
KNOWN: dict[str, tuple[str | None, str | None]] = {
    "mapreduce.job.reduces": ("mapred.reduce.tasks", "1"),
    "mapreduce.job.maps": ("mapred.map.tasks", "2"),
    "mapreduce.job.name": ("mapred.job.name", None),
    "mapreduce.job.queuename": ("mapred.job.queue.name", "default"),
    "mapreduce.job.cache.files": ("mapred.cache.files", None),
    "mapreduce.job.cache.local.files": ("mapred.cache.localFiles", None),
    "mapreduce.job.cache.archives": ("mapred.cache.archives", None),
    "mapreduce.job.cache.local.archives": ("mapred.cache.localArchives", None),
    "mapreduce.input.fileinputformat.inputdir": ("mapred.input.dir", None),
    "mapreduce.input.fileinputformat.split.minsize": ("mapred.min.split.size", "0"),
    "mapreduce.input.fileinputformat.split.maxsize": ("mapred.max.split.size", None),
    "mapreduce.input.fileinputformat.input.dir.recursive": ("mapred.input.dir.recursive", "false"),
    "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs": (None, "false"),
    "mapreduce.input.linerecordreader.line.maxlength": ("mapred.linerecordreader.maxlength", "2147483647"),
    "mapreduce.input.keyvaluelinerecordreader.key.value.separator": ("key.value.separator.in.input.line", "\t"),
    "mapreduce.input.lineinputformat.linespermap": ("mapred.line.input.format.linespermap", "1"),
    "mapreduce.input.pathFilter.class": ("mapred.input.pathFilter.class", None),
    "fs.local.block.size": (None, str(32 << 20)),
    "fs.defaultFS": ("fs.default.name", "file:///"),
    **{f"stream.{side}.{pipe}": (None, "text") for side in ("map", "reduce") for pipe in ("input", "output")},
    **{
        f"stream.{side}.{pipe}.field.separator": (None, "\t")
        for side in ("map", "reduce")
        for pipe in ("input", "output")
    },
    "stream.num.map.output.key.fields": (None, "1"),
    "stream.num.reduce.output.key.fields": (None, "1"),
    "stream.non.zero.exit.is.failure": (None, "true"),
    "stream.stderr.reporter.prefix": (None, "reporter:"),
    "mapreduce.map.output.key.field.separator": ("map.output.key.field.separator", "\t"),
    "mapreduce.partition.keypartitioner.options": ("mapred.text.key.partitioner.options", None),
    "mapreduce.partition.keycomparator.options": ("mapred.text.key.comparator.options", None),
    "mapreduce.job.output.key.comparator.class": ("mapred.output.key.comparator.class", None),
    "mapreduce.job.output.group.comparator.class": ("mapred.output.value.groupfn.class", None),
    "mapreduce.output.fileoutputformat.outputdir": ("mapred.output.dir", None),
    "mapreduce.output.textoutputformat.separator": ("mapred.textoutputformat.separator", "\t"),
    "mapreduce.output.fileoutputformat.compress": ("mapred.output.compress", "false"),
    "mapreduce.output.fileoutputformat.compress.codec": (
        "mapred.output.compression.codec",
        "org.apache.hadoop.io.compress.DefaultCodec",
    ),
    "mapreduce.output.fileoutputformat.compress.type": ("mapred.output.compression.type", "RECORD"),
    "mapreduce.fileoutputcommitter.marksuccessfuljobs": (None, "true"),
    "io.seqfile.compress.blocksize": (None, "1000000"),
    "mapreduce.map.output.compress": ("mapred.compress.map.output", "false"),
    "mapreduce.map.output.compress.codec": (
        "mapred.map.output.compression.codec",
        "org.apache.hadoop.io.compress.DefaultCodec",
    ),
    "mapreduce.map.maxattempts": ("mapred.map.max.attempts", "4"),
    "mapreduce.reduce.maxattempts": ("mapred.reduce.max.attempts", "4"),
    "mapreduce.map.env": ("mapred.map.child.env", None),
    "mapreduce.reduce.env": ("mapred.reduce.child.env", None),
    "mapreduce.map.skip.maxrecords": ("mapred.skip.map.max.skip.records", "0"),
    "mapreduce.reduce.skip.maxgroups": ("mapred.skip.reduce.max.skip.groups", "0"),
    "mapreduce.map.failures.maxpercent": ("mapred.max.map.failures.percent", "0"),
    "mapreduce.reduce.failures.maxpercent": ("mapred.max.reduce.failures.percent", "0"),
    "mapreduce.task.timeout": ("mapred.task.timeout", "600000"),
    "mapreduce.task.io.sort.mb": ("io.sort.mb", "100"),
    "mapreduce.task.io.sort.factor": ("io.sort.factor", "10"),
    "mapreduce.fieldsel.data.field.separator": ("mapred.data.field.separator", "\t"),
    "mapreduce.fieldsel.map.output.key.value.fields.spec": ("map.output.key.value.fields.spec", "0-:"),
    "mapreduce.fieldsel.reduce.output.key.value.fields.spec": ("reduce.output.key.value.fields.spec", "0-:"),
}
_NEW_NAMES = {old: new for new, (old, _) in KNOWN.items() if old}

# Settings that could change the result in ways that are not supported: patterns of names, and of harmless values.
_REFUSED = {
    r"mapreduce\.job\.(output|combiner)\.group\.comparator\.class|combiner\.group\.comparator\.class": "",
    r"mapreduce\.input\.pathFilter\.class": "",
    r"mapreduce\.(map|reduce)\.(skip\.max(records|groups)|failures\.maxpercent)": "0",
    r"mapreduce\.job\.(map|combine|reduce|inputformat|outputformat|partitioner)\.class": "",
    r"mapred\.(mapper|reducer)\.new-api": "false",
    r"mapred\.map\.runner\.class": r".*\.(Pipe)?MapRunner",
    r"mapred\.output\.committer\.class": r".*\.FileOutputCommitter",
    r"mapreduce\.input\.multipleinputs\.dir\..*|mapred\.input\.dir\.(formats|mappers)": "",
    r"(mapreduce\.)?chain\.(mapper|reducer)\..*": "",
    r"stream\.(map|combine|reduce)\.streamprocessor": "",
    r"stream\.(map|reduce)\.(input\.writer|output\.reader)\.class|stream\.io\.identifier\.resolver\.class": "",
    r"stream\.recordreader\.slowmatch": "false",
    r"(mapreduce\.aggregate|aggregator)\.descriptor.*|aggregate\.max\.num\.unique\.values": "",
    r"mapreduce\.aggregate\.max\.num\.unique\.values": "",
    r"io\.compression\.codecs": r"(\s*org\.apache\.hadoop\.io\.compress\.\w+\s*,?)*",
    r"fs\.defaultFS": r"file:/*|local",
}
_STORE_SETTINGS = r"fs\.(s3[an]?|gs|azure)\.(.*\.)?(endpoint|key|token|auth|aws(Secret)?AccessKey(Id)?)(\..*)?"
_MAX_EXPANSIONS = 20
_MAX_VARIABLE_BYTES = 100_000  # Linux starts no program that has a variable of 128 KB.


class Configuration:
    def __init__(self, flags: Flags) -> None:
        self._given: dict[str, str] = {}
        for path in flags["conf"]:
            self._read(path)
        for flag in ("D", "jobconf"):
            for name, equals, value in (word.partition("=") for word in flags[flag]):
                if equals:
                    self[name] = value
                else:
                    warn(f"-{flag} {shown(name)} has no =, and is ignored")
        for name in self._given:
            for names, harmless in _REFUSED.items():
                if re.fullmatch(names, name) and not re.fullmatch(f"|{harmless}", self[name].strip()):
                    old = KNOWN.get(name, (None,))[0]
                    also = f" (or {old})" if old else ""
                    raise JobError(
                        f"the setting {name}{also} could change the result, and {shown(self[name])!r} is not supported"
                    )

    def check_store(self, url: str) -> None:
        """Refuse the settings by which Hadoop would reach another server, or reach it as someone else."""
        for name in self._given:
            if is_url(url) and re.fullmatch(_STORE_SETTINGS, name):
                raise JobError(
                    f"the setting {name} is not supported; give the store's address and credentials in its own way, "
                    "such as AWS_ENDPOINT_URL and AWS_ACCESS_KEY_ID",
                    path=str(url),
                )

    def _read(self, path: str) -> None:
        from xml.etree import ElementTree

        try:
            root = ElementTree.parse(path).getroot()
        except (OSError, ElementTree.ParseError, ValueError, LookupError) as error:
            raise JobError(f"cannot read the settings ({describe(error)})", path=path) from error
        if any(element.tag.endswith("}include") for element in root.iter()):
            raise JobError("xi:include is not supported; give each file its own -conf", path=path)
        for entry in root.iter("property"):
            name, value = entry.findtext("name", entry.get("name")), entry.findtext("value", entry.get("value"))
            if name and value is not None:
                self[name.strip()] = value

    def __setitem__(self, name: str, value: object) -> None:
        self._given[_NEW_NAMES.get(name, name)] = str(value)

    def __contains__(self, name: str) -> bool:
        """Whether it was set."""
        return name in self._given

    def _raw(self, name: str) -> str | None:
        name = _NEW_NAMES.get(name, name)
        return self._given.get(name, KNOWN.get(name, (None, None))[1])

    def __getitem__(self, name: str) -> str:
        """Return a setting's value or default, with `${other}` expanded. It is empty if it has neither."""
        value = self._raw(name) or ""
        for _ in range(_MAX_EXPANSIONS):
            expanded = re.sub(r"\$\{([^}$\s]+)\}", self._expansion, value) if "${" in value else value
            if expanded == value:
                return value
            if len(value := expanded) > _MAX_VARIABLE_BYTES:
                break
        raise JobError(f"the setting {name} refers to itself, or expands too far")

    def _expansion(self, match: re.Match[str]) -> str:
        name = match[1]
        system = {"user.name": os.environ.get("USER"), "user.home": os.environ.get("HOME"), "user.dir": os.getcwd()}
        if variable := re.fullmatch(r"env\.(\w+)(?:(:?)-(.*))?", name):
            found = os.environ.get(variable[1])
            system[name] = variable[3] if found is None or (variable[2] and not found) else found
        return next(value for value in (self._raw(name), system.get(name), match[0]) if value is not None)

    def number(self, name: str, minimum: int = 0) -> int:
        text = self[name].strip()
        if not re.fullmatch(r"[+-]?[0-9]{1,19}", text) or int(text) < minimum:
            raise JobError(f"the setting {name} must be a whole number, {minimum} or more, not {text!r}")
        return int(text)

    def is_on(self, name: str) -> bool:
        text = self[name].strip().lower()
        if text not in ("true", "false"):
            raise JobError(f"the setting {name} must be true or false, not {self[name]!r}")
        return text == "true"

    def data(self, name: str) -> bytes:
        return os.fsencode(self[name])

    def separator(self, name: str) -> bytes:
        """Return a setting that text is cut at, which may not be empty."""
        if not self[name]:
            raise JobError(f"the setting {name} is empty")
        return self.data(name)

    def items(self) -> dict[str, str]:
        return {name: self[name] for name in KNOWN | self._given if self._raw(name) is not None}

    def starting(self, prefix: str) -> dict[str, str]:
        return {name: self[name] for name in self._given if name.startswith(prefix)}

    def variables(self) -> dict[str, str]:
        """Return every setting, under both of its names, for the programs' environment."""
        return {
            re.sub("[^A-Za-z0-9]", "_", spelling): value
            for name, value in self.items().items()
            for spelling in (name, KNOWN.get(name, (None,))[0])
            if spelling and len(os.fsencode(value)) <= _MAX_VARIABLE_BYTES
        }
