"""Model files of formats 1 and 2."""

from siameseduo.checks.classifier.baselines import BASELINE
from siameseduo.model.parts import WEIGHTS
from siameseduo.settings.model import ModelSettings
from siameseduo.storage.migrations.adaptive import upgraded_settings
from siameseduo.storage.migrations.sources import upgraded_local
from siameseduo.storage.migrations.upgrading import Tree, upgraded_part


def upgraded(tree: Tree) -> Tree:
    parts = {name: part and upgraded_part(name, part) for name, part in tree["parts"].items()}
    settings = upgraded_settings(tree["settings"])
    # These files hold the default of their day, which was off, whether or not anyone chose it.
    settings["detect"] = settings.get("detect") or None
    published = parts[WEIGHTS] = WEIGHTS.read(parts.get(WEIGHTS), "the model file")
    if published.schema and published.schema.form is None:
        # Format 1 has the form only among the settings of whoever wrote the file. If that was a
        # command without the workers' settings, they lack the baseline that its sources have.
        own, baselines = ModelSettings(**settings), BASELINE.all_in(parts).values()
        if own.baseline or not any(level for each in baselines for _, level in each.epochs):
            published.schema = published.schema.recording(own)
    local = tree.get("local") and upgraded_local(tree["local"], published.schema)
    return tree | {"parts": parts, "settings": settings, "local": local}
