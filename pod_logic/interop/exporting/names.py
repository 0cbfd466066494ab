"""Users' names, made safe for another format."""

import re
import unicodedata
from collections.abc import Hashable, Iterable


class Names:
    """Gives each key a distinct ASCII name that starts with a letter, and keeps a name that is safe already."""

    def __init__(self, reserved: Iterable[str], hyphens: bool) -> None:
        self._taken = set(reserved)
        self._unsafe = re.compile(r"[^A-Za-z0-9_-]+" if hyphens else r"[^A-Za-z0-9_]+")
        self._given: dict[Hashable, str] = {}
        self._repeats: dict[str, int] = {}

    def __call__(self, text: str, key: Hashable = None) -> str:
        if (text, key) not in self._given:
            plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
            stem = plain if not self._unsafe.search(plain) else self._unsafe.sub("_", plain).strip("_")
            name = stem = stem if stem[:1].isalpha() else f"n{stem}"
            while name in self._taken:
                self._repeats[stem] = self._repeats.get(stem, 1) + 1
                name = f"{stem}_{self._repeats[stem]}"
            self._taken.add(name)
            self._given[text, key] = name
        return self._given[text, key]


def comment(text: object) -> str:
    """Text that stays on one line of ASCII."""
    return str(text).encode("unicode_escape").decode()
