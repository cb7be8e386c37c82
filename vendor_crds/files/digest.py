"""The digest that locks, journals and the cache use."""

import hashlib


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def blob_id_of(content: bytes, length: int) -> str:
    """Git's name for a file's content. `length` is 40 for SHA-1, and 64 for SHA-256."""
    digest = hashlib.new("sha1" if length == 40 else "sha256", usedforsecurity=False)
    digest.update(b"blob %d\0" % len(content))
    digest.update(content)
    return digest.hexdigest()
