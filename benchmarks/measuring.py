import statistics
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

# A child's peak memory starts at its parent's, so the parent has to be this small one.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss, usage.ru_utime + usage.ru_stime)
sys.exit(os.waitstatus_to_exitcode(status))
"""
_BYTES_PER_UNIT = 1 if sys.platform == "darwin" else 1024


class Measure(NamedTuple):
    seconds: float
    megabytes: float
    # Of the process and all that it starts.
    cpu_seconds: float

    @property
    def in_cpu(self):
        return self._replace(seconds=self.cpu_seconds)


class Command(NamedTuple):
    argv: Sequence[str]
    # Runs ahead of each timing, and is not timed.
    before: Callable[[], object] = lambda: None
    expect: int = 0


def measure(repo, *argv, before=lambda: None, runs=5, expect=0):
    [result] = measure_in_turns(repo, Command(argv, before, expect), runs=runs)
    return result


def measure_in_turns(repo, *commands, runs):
    """For each command, the median time and the highest memory of whole processes.

    The commands take turns, so that a change in the machine's load meets them all alike.
    """
    rounds = [[_run_once(repo, command) for command in commands] for _ in range(runs)]
    return [
        Measure(
            statistics.median(sample.seconds for sample in samples),
            max(sample.megabytes for sample in samples),
            statistics.median(sample.cpu_seconds for sample in samples),
        )
        for samples in zip(*rounds, strict=True)
    ]


def _run_once(repo, command):
    command.before()
    launch = (sys.executable, "-S", "-c", _LAUNCHER, *command.argv)
    seconds, peak, cpu = repo.execute(*launch, expect=command.expect).output.split()
    return Measure(float(seconds), float(peak) * _BYTES_PER_UNIT / 1e6, float(cpu))


class Row(NamedTuple):
    """`faster` is the least ratio of the baseline to ours, `within` the greatest of ours to it."""

    work: str
    ours: Measure
    baseline: Measure | None = None
    faster: float = 0
    within: float = 0
    megabytes: int = 0

    @property
    def is_met(self):
        ratio = self.baseline.seconds / self.ours.seconds if self.baseline else 1
        fits = not self.megabytes or self.ours.megabytes <= self.megabytes
        return ratio >= self.faster and (not self.within or 1 / ratio <= self.within) and fits

    def __str__(self):
        baseline = ratio = "-"
        if self.baseline:
            factor = self.baseline.seconds / self.ours.seconds
            baseline = f"{self.baseline.seconds:.2f} s"
            ratio = f"{factor:.1f}x faster" if factor > 1 else f"{1 / factor:.1f}x as long"
        targets = [
            (self.faster, "{}x faster"),
            (self.within, "within {}x"),
            (self.megabytes, "{} MB"),
        ]
        target = ", ".join(text.format(value) for value, text in targets if value)
        met = target and ("yes" if self.is_met else "**no**")
        cells = [
            self.work,
            f"{self.ours.seconds:.2f} s",
            baseline,
            ratio,
            f"{self.ours.megabytes:.0f} MB",
        ]
        return f"| {' | '.join([*cells, target, met])} |"
