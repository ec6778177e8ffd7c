"""A count or a sort in many partitions, joined again to be checked: partitioned.py INPUT OUTPUT words|lines N."""

import sys

from engine import Job
from engine.lib import Sum, ValueAsKey, Words

source, output, unit, partitions = sys.argv[1:]
steps = (Words(), Sum()) if unit == "words" else (ValueAsKey(),)
Job(*steps, partitions=int(partitions)).then(Job()).run(source, output, memory="256MB")
