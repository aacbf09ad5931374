import json
from contextlib import redirect_stdout
from io import StringIO

from siameseduo.cli import build


def output_of(*arguments):
    """A command run in this process, which saves the seconds that a new one takes."""
    with redirect_stdout(StringIO()) as output:
        build()([str(each) for each in arguments], "siameseduo", standalone_mode=False)
    return output.getvalue()


def json_of(*arguments):
    return json.loads(output_of(*arguments, "--json"))
