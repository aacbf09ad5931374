"""What the detector of format 2 had learned of a source."""

import logging
import struct
import zlib
from collections.abc import Sequence

from siameseduo.checks.usual.state import FORMAT
from siameseduo.signals.table import Learned, SavedRecords

log = logging.getLogger(__name__)

_HEADER = struct.Struct("<III")  # format, signals, checksum of the rest


def learned(signals: Sequence[str], dump: bytes) -> Learned:
    _, _, checksum = _HEADER.unpack_from(dump.ljust(_HEADER.size))
    if zlib.crc32(body := dump[_HEADER.size :]) != checksum:
        log.error("a source warms up again, since its state is damaged")
        return Learned((), {})
    return Learned(tuple(signals), {"usual": SavedRecords(FORMAT, checksum, body)})
