"""A request that gets an HTTP error."""


class RefusalError(Exception):
    """Its text is one line that names the cause."""

    def __init__(self, status: int, cause: str, version: str | None = None) -> None:
        super().__init__(cause)
        self.status, self.version = status, version
