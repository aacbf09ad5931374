"""Reads stored samples from Prometheus's HTTP API, a page at a time."""

import logging
from collections.abc import Iterator, Sequence
from math import ceil, floor
from typing import Any

import httpx
import orjson

from siameseduo.errors import InputError

log = logging.getLogger(__name__)

# A series' labels, and its samples: each a time, and a value as text.
Series = tuple[dict[str, str], list[tuple[float, str]]]

_SAMPLES_A_PAGE = 200_000
_FIRST_PAGE, _LONGEST_PAGE = 60, 6 * 3600  # seconds
_TIMEOUT = 130.0  # just over the server's own usual limit


class _TooLargeError(InputError):
    """The server would answer a query for a shorter time."""


class Prometheus:
    """The series that match some selectors, on one server.

    It asks for raw samples (`SELECTOR[300s]`), which are what a worker would have been sent. The
    range API would instead repeat a series' last value for five minutes, and so hide its gaps.
    A page's length in time follows how many samples come, and halves if the server refuses it.
    """

    def __init__(self, url: str, selectors: Sequence[str], token: str | None = None) -> None:
        try:
            self.name = str(httpx.URL(url).copy_with(userinfo=b""))  # never shows a password
        except httpx.InvalidURL as error:
            raise InputError(f"--prometheus is not a URL: {error}") from None
        if not url.startswith(("http://", "https://")):
            raise InputError("--prometheus needs a URL, such as http://localhost:9090")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._client = httpx.Client(base_url=url, headers=headers, timeout=_TIMEOUT)
        self._selectors, self._warned = selectors, set[str]()

    def close(self) -> None:
        self._client.close()

    def counters(self) -> set[str]:
        """The metrics that their exporters declare to be counters. Not every server keeps that."""
        try:
            declared = self._get("metadata")
        except InputError as error:
            self._warn(f"counters are told by their names and values, since {error}")
            return set()
        return {name for name, own in declared.items() if all(m["type"] == "counter" for m in own)}

    def pages(self, start: float, end: float, newest_first: bool = False) -> Iterator[list[Series]]:
        """The samples after `start` and up to `end`. No page is empty."""
        first, last, length, longest = floor(start), floor(end), _FIRST_PAGE, _LONGEST_PAGE
        while first < last:
            length = min(length, last - first)
            span = (last - length, last) if newest_first else (first, first + length)
            try:
                page = [each for s in self._selectors for each in self._series(s, *span)]
            except _TooLargeError:
                if not (longest := length // 2):
                    raise
                length = longest
                continue
            if page:
                yield page
            first, last = (first, span[0]) if newest_first else (span[1], last)
            room = _SAMPLES_A_PAGE / max(sum(len(samples) for _, samples in page), 1)
            length = min(ceil(length * min(room, 2)), longest)

    def _series(self, selector: str, start: int, end: int) -> Iterator[Series]:
        # Versions differ on whether a range includes its start, so ask for a little more.
        query = f"{selector}[{end - start + 1}s]"
        for found in self._get("query", query=query, time=str(end))["result"]:
            if "histograms" in found:
                self._warn(f"the native histogram {found['metric'].get('__name__')} is left out")
            if samples := [each for each in found.get("values", ()) if start < each[0] <= end]:
                yield found["metric"], samples

    def _get(self, endpoint: str, **parameters: str) -> Any:
        try:
            response = self._client.get(f"api/v1/{endpoint}", params=parameters)
        except httpx.HTTPError as error:
            raise InputError(f"cannot reach {self.name}: {error}") from error
        if response.status_code in (401, 403):
            raise InputError(
                f"{self.name} answers {response.status_code}: give a valid --token-file, or a user"
                " and password in the URL"
            )
        try:
            reply = orjson.loads(response.content)
            succeeded = reply["status"] == "success"
        except (orjson.JSONDecodeError, KeyError, TypeError):
            cause = f"answers {response.status_code}, and not as Prometheus's API does"
            raise InputError(f"{self.name} {cause}") from None
        if response.status_code == 400:
            example = """a selector such as '{job="node"}'"""
            raise InputError(f"--match takes {example}; {self.name} says: {reply.get('error')}")
        if not succeeded:
            kind = _TooLargeError if response.status_code in (422, 503) else InputError
            raise kind(f"{self.name} says: {reply.get('error')}")
        for warning in reply.get("warnings", ()):
            self._warn(f"{self.name} warns: {warning}")
        return reply["data"]

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            log.warning("%s", text)
