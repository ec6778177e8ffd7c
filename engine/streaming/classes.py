"""The Java classes that a job may name, by what they are for."""

import re

from engine.errors import JobError

_PACKAGES = re.compile(
    r"org\.apache\.hadoop\.(mapred|mapred\.lib(\.aggregate)?|mapreduce\.lib\.(input|output|partition|fieldsel)|streaming|io)\."
    r"(?=[A-Z])"
)
_FULL_NAME = re.compile(r"([a-z_]\w*\.){2,}[A-Z][\w$]*")

CLASSES = {
    "mapper": ["IdentityMapper", "FieldSelectionMapReduce"],
    "combiner": ["IdentityReducer", "ValueAggregatorCombiner"],
    "reducer": ["IdentityReducer", "FieldSelectionMapReduce", "ValueAggregatorReducer"],
    "input format": [
        "TextInputFormat",
        "KeyValueTextInputFormat",
        "NLineInputFormat",
        "CombineTextInputFormat",
        "SequenceFileInputFormat",
        "SequenceFileAsTextInputFormat",
        "AutoInputFormat",
    ],
    "record reader": ["StreamXmlRecordReader"],
    "output format": ["TextOutputFormat", "SequenceFileOutputFormat", "NullOutputFormat"],
    "partitioner": ["HashPartitioner", "KeyFieldBasedPartitioner"],
    "comparator": ["KeyFieldBasedComparator", "Text$Comparator"],
}


def _short(name: str) -> str:
    package = _PACKAGES.match(name := name.strip())
    return name[package.end() :] if package else name


def class_named(name: str, role: str) -> str:
    """Return the class's short name, or raise a JobError if it is not supported in this role."""
    if _short(name) not in CLASSES[role]:
        raise JobError(f"the {role} class {name} is not supported; there are {', '.join(CLASSES[role])}")
    return _short(name)


def looks_like_class(name: str, role: str) -> bool:
    return _short(name) in CLASSES[role] or bool(_FULL_NAME.fullmatch(name.strip()))
