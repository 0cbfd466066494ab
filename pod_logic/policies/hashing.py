"""Hashes of names that are the same in every process."""

from functools import lru_cache
from hashlib import blake2b


@lru_cache(maxsize=2**16)
def label_hash(text: str) -> int:
    """A signed 64-bit hash."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little", signed=True)
