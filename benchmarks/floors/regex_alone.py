"""Find a pattern's matches in each line with `re`, on all cores: regex_alone.py INPUT CORES PATTERN."""

import re
import sys

from mapper_alone import on_all_cores

find = re.compile(sys.argv[3]).findall
sys.exit(on_all_cores(lambda offset, lines: map(find, lines), sys.argv[1], int(sys.argv[2])))
