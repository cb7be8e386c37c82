import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.needs import PROJECT
from vendor_crds.files import cache
from vendor_crds.files.cache import Cache


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("VENDOR_CRDS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("VENDOR_CRDS_CACHE_SHARED", "false")
    return tmp_path / "cache"


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def another_run(script):
    start = "import os, resource, signal\nfrom vendor_crds.files.cache import Cache\n"
    return subprocess.Popen([sys.executable, "-c", start + script], cwd=PROJECT)


def test_next_run_finds_each_entry_under_its_kind_and_key():
    keys = ["", "../../escape", "a\0b", "\udcff", "long" * 1000]
    with Cache() as first:
        for number, key in enumerate(keys):
            first.put("file", key, b"x" * number)
    with Cache() as second:
        assert [second.get("file", key) for key in keys] == [b"x" * size for size in range(5)]
        assert second.get("chart", keys[1]) is None


def test_it_is_private(folder):
    Cache().put("file", "a", b"content")
    modes = [path.stat().st_mode & 0o777 for path in (folder, *folder.rglob("*"))]
    assert modes == [0o700, 0o700, 0o600]


@pytest.mark.skipif(sys.platform != "linux", reason="the variable is Linux's")
def test_default_folder_is_the_platforms(tmp_path, monkeypatch):
    monkeypatch.delenv("VENDOR_CRDS_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    Cache().put("file", "a", b"content")
    assert len(files_in(tmp_path / "vendor-crds")) == 1


DAMAGE = {
    "emptied": lambda stored: b"",
    "cut": lambda stored: stored[:-1],
    "zeroed": lambda stored: bytes(len(stored)),
    "altered": lambda stored: stored.replace(b"content", b"cOntent"),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_damaged_entry_is_discarded(folder, damage):
    Cache().put("file", "a", b"content")
    [entry] = files_in(folder)
    entry.write_bytes(damage(entry.read_bytes()))
    assert Cache().get("file", "a") is None
    assert files_in(folder) == []


@pytest.mark.parametrize("mode", [0o770, 0o707, 0o1777], ids=oct)
@pytest.mark.parametrize("pattern", ["cache", "cache/*"])
def test_folder_that_others_can_write_to_is_not_trusted(folder, pattern, mode):
    Cache().put("file", "a", b"content")
    next(folder.parent.glob(pattern)).chmod(mode)
    with Cache() as exposed:
        exposed.put("file", "b", b"private")
        assert exposed.get("file", "a") is None and "other users" in exposed.problem
    assert len(files_in(folder)) == 1


def test_folder_of_another_user_is_not_trusted(monkeypatch):
    Cache().put("file", "a", b"content")
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert Cache().get("file", "a") is None


def test_folder_that_cannot_be_created_is_an_empty_cache(folder):
    folder.write_text("a file")
    with Cache() as broken:
        broken.put("file", "a", b"content")
        assert broken.get("file", "a") is None and "cannot be created" in broken.problem


def test_failed_write_leaves_neither_a_part_nor_the_older_answer(folder):
    Cache().put("file", "a", b"older")
    full_disk = "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
    assert another_run(f"{full_disk}with Cache() as c: c.put('file', 'a', bytes(9999))").wait() == 0
    assert files_in(folder) == []


def test_killed_write_keeps_the_entry_and_is_cleaned_up_later(folder):
    Cache().put("file", "a", b"older")
    kill = "os.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)\n"
    assert another_run(f"{kill}Cache().put('file', 'a', b'newer')").wait() == -signal.SIGKILL
    [leftover] = folder.rglob("*.tmp")
    with Cache() as soon_after:
        assert soon_after.get("file", "a") == b"older"
        soon_after.put("file", "b", b"")
    assert leftover.exists()
    os.utime(leftover, (0, 0))
    with Cache() as much_later:
        much_later.put("file", "b", b"")
    assert not leftover.exists()


def test_runs_and_threads_at_once_always_see_a_whole_entry():
    shared = Cache()
    shared.put("file", "a", bytes(100_000))
    other = another_run("for n in range(200): Cache().put('file', 'a', bytes([n]) * 100_000)")

    def write_and_read(number):
        seen = set()
        while not seen or other.poll() is None:
            shared.put("file", "a", bytes([number]) * 100_000)
            content = shared.get("file", "a")
            seen.add(content.count(content[:1]))
        return seen

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(write_and_read, range(3))) == [{100_000}] * 3
    assert other.wait() == 0


def test_least_recently_used_entries_go_after_a_run_that_wrote(folder, monkeypatch):
    for key in "abc":
        Cache().put("file", key, os.urandom(100_000))
        for entry in files_in(folder):
            os.utime(entry, (0, entry.stat().st_mtime - 60))
    foreign = [folder / ("0" * 64), files_in(folder)[0].with_name("notes.tmp")]
    for file in foreign:
        file.write_bytes(bytes(500_000))
        os.utime(file, (0, 0))
    monkeypatch.setattr(cache, "SIZE_LIMIT_BYTES", 250_000)
    with Cache() as reading:
        reading.get("file", "a")
    assert len(files_in(folder)) == 5
    with Cache() as writing:
        writing.put("file", "d", os.urandom(100_000))
    assert [key for key in "abcd" if Cache().get("file", key)] == ["a", "d"]
    assert all(file.exists() for file in foreign)
