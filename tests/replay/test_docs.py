import re
import shlex
import sys
from pathlib import Path

import pytest

GUIDE = (Path(__file__).parents[2] / "docs/own-method.md").read_text("utf-8")
EXAMPLES = re.findall(r"```python\n# mine.py, for (.*?)\n(.*?)```", GUIDE, re.DOTALL)


@pytest.mark.parametrize(("flags", "code"), EXAMPLES, ids=[flags for flags, _ in EXAMPLES])
def test_each_example_of_a_plug_in_learns(command, monkeypatch, tmp_path, flags, code):
    (tmp_path / "mine.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        run = ["evaluate", "digits", "--method", "actisiamese", "--json"]
        assert command(*run, *shlex.split(flags)).json["gmean_final"] > 0.6
    finally:
        del sys.modules["mine"]
