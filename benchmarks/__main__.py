"""Usage: python -m benchmarks [sync|charts|diff|fleet|apply|scale]..."""

import compileall
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tests.support.needs import PROJECT

SUITES = ("sync", "charts", "diff", "fleet", "apply", "scale")

# As after any installation.
compileall.compile_dir(PROJECT / "vendor_crds", quiet=1)
print("| Work | Ours | Baseline | Ratio | Peak memory | Target | Met |\n|" + "---|" * 7)
missed = 0
for name in sys.argv[1:] or SUITES:
    with tempfile.TemporaryDirectory() as scratch:
        for row in import_module(f"benchmarks.{name}").run(Path(scratch).resolve()):
            print(row, flush=True)
            missed += not row.is_met
sys.exit(missed > 0)
