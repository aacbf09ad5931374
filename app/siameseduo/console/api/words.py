"""The one way in which every list is searched."""

import re
from collections.abc import Iterable
from functools import lru_cache

_WORD = re.compile(r'"([^"]+)"|(\S+)')


def finds(search: str, texts: Iterable[str | None]) -> bool:
    """Whether each word of the search is in one of the texts, whatever its case.

    Only `*` is a wildcard. A number is found whole, and words in quotes must be a whole text.

    >>> names = ["db-1", "db-10", "old-DB-1", "rack[1]/psu"]
    >>> for search in (" Db-1 ", "db-1*", '"db-1"', "rack[1]"):
    ...     print([name for name in names if finds(search, [name])])
    ['db-1', 'old-DB-1']
    ['db-1', 'db-10', 'old-DB-1']
    ['db-1']
    ['rack[1]/psu']
    """
    if not (patterns := _patterns(search)):
        return True
    folded = [text.casefold() for text in texts if text]
    return all(any(map(pattern.match, folded)) for pattern in patterns)


@lru_cache(64)
def _patterns(search: str) -> list[re.Pattern[str]]:
    words = _WORD.findall(search.casefold())
    return [
        re.compile(rf"{re.escape(whole)}\Z" if whole else _within(w), re.S) for whole, w in words
    ]


def _within(word: str) -> str:
    parts = list(map(re.escape, word.split("*")))
    parts[0] = r"(?<!\d)" * word[0].isdigit() + parts[0]
    parts[-1] += r"(?!\d)" * word[-1].isdigit()
    # Atomic, so that many wildcards take no longer than a few.
    return "".join(f"(?>.*?{part})" for part in parts)
