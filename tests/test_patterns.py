import re
from pathlib import Path


def test_no_pattern_repeats_a_group_possessively():
    """Debian's Python 3.11.2 then drops a character. An atomic group does the same job."""
    root = Path(__file__).parents[1]
    sources = [*root.glob("app/**/*.py"), *root.glob("replay/**/*.py")]
    assert sources
    assert [path for path in sources if re.search(r"\)[*+?]\+", path.read_text())] == []
