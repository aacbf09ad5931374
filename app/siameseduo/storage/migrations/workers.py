"""What the workers of earlier releases said of themselves."""

from typing import Any


def upgraded_heartbeat(tree: dict[str, Any]) -> dict[str, Any]:
    """Its worker was stopped for the upgrade, so it counts as long gone, and is soon removed."""
    return {"at": 0.0, "settings": {"": {}}, "troubles": {}}
