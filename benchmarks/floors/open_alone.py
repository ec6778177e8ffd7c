"""List a folder, and open and close each of its files: open_alone.py FOLDER."""

import os
import sys

for entry in os.scandir(sys.argv[1]):
    os.close(os.open(entry.path, os.O_RDONLY))
