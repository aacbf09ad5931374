"""A secret is the setting NAME, or is in the file that the setting NAME_file gives."""

from pathlib import Path

from pydantic import BaseModel, SecretStr

from siameseduo.errors import InputError


def secret_of(settings: BaseModel, name: str) -> str | None:
    """The file comes first. It is read afresh each time, without its last line break."""
    file: Path | None = getattr(settings, f"{name}_file")
    if file is None:
        secret: SecretStr | None = getattr(settings, name)
        return secret.get_secret_value() if secret else None
    try:
        return file.read_text("utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError):  # the error itself might quote the secret
        raise InputError(f"{name}_file {file} is not readable UTF-8") from None
