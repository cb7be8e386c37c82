"""Usage: python -m tests.fuzz SECONDS [TARGET]. Each target runs for that long."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["vendor_crds", "urllib.parse"]):
    from tests.fuzz.targets import SEEDS, attempt

TARGETS = {target.__name__: target for target in SEEDS}
seconds, *chosen = sys.argv[1:]

if not chosen:
    # libFuzzer ends the process, so each target needs one of its own.
    runs = [
        subprocess.call([sys.executable, "-m", "tests.fuzz", seconds, name]) for name in TARGETS
    ]
    sys.exit(any(runs))

target, corpus = TARGETS[chosen[0]], Path(tempfile.mkdtemp(prefix="corpus-"))
for number, seed in enumerate(SEEDS[target]):
    (corpus / str(number)).write_bytes(seed.encode() if isinstance(seed, str) else seed)
flags = [f"-max_total_time={seconds}", "-timeout=5", "-max_len=2048", f"-artifact_prefix={corpus}-"]
atheris.Setup([sys.argv[0], str(corpus), *flags], partial(attempt, target))
atheris.Fuzz()
