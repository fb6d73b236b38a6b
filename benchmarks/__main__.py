"""Times sqlclust beside its peers: python -m benchmarks [SUITE[:CASE] ...]

With no argument it runs every suite. Run it while nothing else does.
"""

import os
import sys
from importlib import import_module
from pathlib import Path

SUITES = sorted(path.stem for path in Path(__file__).parent.glob("[!_]*.py") if "\nCASES" in path.read_text())

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # new processes keep their bytecode, as they do for users
print("| work | ours, s | peer | its time, s | our speed | note |\n| --- | ---: | --- | ---: | ---: | --- |")
for choice in sys.argv[1:] or SUITES:
    suite, _, wanted = choice.partition(":")
    if suite not in SUITES:
        sys.exit(f"no suite '{suite}'; there are {', '.join(SUITES)}")
    cases = import_module(f"benchmarks.{suite}").CASES
    if wanted and wanted not in cases:
        sys.exit(f"no case '{wanted}'; {suite} has {', '.join(cases)}")
    for name in [wanted] if wanted else cases:
        cases[name]()
