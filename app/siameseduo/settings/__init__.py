"""Every setting; a file for each section of the reference."""

from siameseduo.settings.deployment import Settings, Topics, load_settings

__all__ = ["Settings", "Topics", "load_settings"]
