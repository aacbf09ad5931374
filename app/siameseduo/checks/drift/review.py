"""Judges one source's signals against their references, from their history."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from siameseduo.checks.drift import history, loads, meanings, reference, summaries
from siameseduo.checks.drift.records import CRITICAL, NONE, NOTICE, WARNING
from siameseduo.signals import kinds
from siameseduo.signals.batch import Numbers
from siameseduo.times import DAY

# A drift's size is in units of how far the signal's days differ by chance.
NOTICE_SIZE, WARNING_SIZE = 2.0, 4.0
# One signal alone must also move by this share of its level to be a warning, or by this many units.
_WARNING_SHARE, _PLAIN_SIZE = 0.1, 20.0
_SMALLEST_UNIT = 0.002  # of its level, for one signal alone
_PERIODS = 1, 2, 3, 5, 7, 14, 28, 56  # days; it must have moved away three of one of these running
_LOAD_DOUBT = 0.5  # of what a change of load explains: so much more is put down to it
_TELLING = meanings.WORK | meanings.DEMAND | meanings.WORSE_UP | meanings.WORSE_DOWN
_ROOM_DAYS = 30  # a disk or a memory that will not be full in so long is only a notice
_WIDE_SIGNALS, _WIDE_SHARE, _WIDE_SIZE = 5, 0.5, 1.0  # so many that move together are a warning


class Review:
    """One look at one source, as its hour ends. It changes the source's records in place."""

    def __init__(
        self, source: Any, signals: NDArray[Any], strips: history.Strips, meant: Any, roles: Any
    ) -> None:
        self.source, self.signals, self.strips = source, signals, strips
        self.meanings, self.flags, self.roles = meant, meant["flags"], roles
        self.hour = int(source["hour"])
        self.fewest = signals["hours_a_day"] / 3
        self.slopes = signals["slopes"].astype(float)

    def hours(self, count: int, newest: int | None = None) -> tuple[Numbers, Numbers]:
        """The signals' means in hours at work, and the loads then, from the last hour backwards."""
        newest = self.hour - 1 if newest is None else newest
        values = history.read(self.strips, history.HOURLY, newest, count)
        load, is_working = loads.loads_in(self.source, values)
        if not is_working.all():
            values[np.outer(self.flags & meanings.STOCK == 0, ~is_working)] = np.nan
        return values, load

    def keep_day(self, day: int) -> None:
        """Put a day that has ended in the year's history."""
        values, _ = self.hours(24, 24 * day + 23)
        levels = history.middles(values, 24, self.fewest)[:, 0]
        history.write_all(self.strips, history.DAILY, day, levels)

    def learn(self, words: dict[int, list[str]]) -> None:
        """Choose the loads while they are open to choice, and fit each reference that is due."""
        source, signals, start = self.source, self.signals, self.hour - 24 * reference.DAYS
        week = history.read(self.strips, history.HOURLY, self.hour - 1, self.hour - start)
        is_calm = (signals["severity"] == NONE) & (signals["hours_a_day"] > 0)
        if self._are_loads_outdated(week):
            source["loads_are_final"], source["load_places"], signals["slopes"] = False, 0, 0
            renew(signals, is_calm, start)
        if not source["loads_are_final"] and self.hour - source["first_hour"] >= 24:
            loads.choose(source, signals, self.flags, self.roles, words, week)
            if source["load_places"].any():  # a machine that has stood so far has begun to work
                renew(signals, is_calm & (signals["hours_a_day"] > 0), self.hour)
        is_due = (signals["hours_a_day"] == 0) & (signals["begun"] <= start)
        is_due &= (signals["kind"] != 0) & (signals["kind"] != kinds.STATE)
        if is_due.any():
            has_stood = (self.flags & meanings.WORK > 0) & (np.fmax.reduce(week, axis=1) <= 0)
            source["loads_are_final"] |= source["load_places"].any() or not has_stood.any()
            values, load = self.hours(history.HOURS)
            values[self.hour - np.arange(history.HOURS) <= signals["begun"][:, None]] = np.nan
            reference.fit(signals, np.flatnonzero(is_due), values[is_due], load)

    def _are_loads_outdated(self, week: Numbers) -> bool:
        """Whether one is forgotten, or has sent nothing for days, or `conditions` has changed."""
        source, counts = self.source, (~np.isnan(week[:, :72])).sum(1)
        places = source["load_places"][source["load_places"] > 0] - 1
        is_lost = ~self.signals["is_load"][places] | ((counts[places] == 0) & (counts.max() > 48))
        is_known = (self.signals["kind"] != 0) & (
            self.signals["begun"] <= self.hour - week.shape[1]
        )
        before = int(source["conditions"])
        source["conditions"] = (
            np.flatnonzero(is_known & (self.roles & kinds.CONDITION > 0)) + 1
        ).sum()
        return bool(is_lost.any() or (source["loads_are_final"] and source["conditions"] != before))

    def judge(self, time: float) -> None:
        """Begin, worsen or end each signal's drift."""
        signals = self.signals
        values, load = self.hours(24)
        day = history.middles(
            np.vstack([values, self._offsets(values, load)]), 24, np.tile(self.fewest, 2)
        )
        value, offset = day.reshape(2, -1)
        is_judged = (signals["hours_a_day"] > 0) & (signals["rests_until"] <= self.hour)
        is_judged &= ~np.isnan(offset) & (self.roles & (kinds.CONDITION | kinds.IGNORED) == 0)
        signals["value"][is_judged] = value[is_judged]
        signals["offset"][is_judged] = offset[is_judged]
        is_open = is_judged & (signals["severity"] > NONE)
        is_back = is_open & (offset * np.sign(signals["back"]) < np.abs(signals["back"]))
        signals["severity"][is_back] = NONE
        lifted = is_open & ~is_back & (np.abs(offset) > 4 * np.abs(signals["back"]))
        signals["back"][lifted] = offset[lifted] / 4
        away = np.where(is_judged & ~is_back, self._unexplained(value, offset), 0)
        is_far = away > NOTICE_SIZE * self._units()
        is_out = away > 0.5 * signals["unit"]
        is_wide = is_out.sum() >= max(
            _WIDE_SIGNALS, _WIDE_SHARE * (is_judged & (signals["unit"] > 0)).sum()
        )
        if is_far.any() or is_wide:
            self._weigh(np.flatnonzero(is_out if is_wide else is_far), away, is_wide, time)

    def end_ruled_out(self) -> None:
        """End what a rule, a condition or a person has since said does not matter."""
        signals, roles = self.signals, self.roles
        is_out = roles & (kinds.IGNORED | kinds.CONDITION) > 0
        is_harmless = roles & np.where(signals["back"] > 0, kinds.ONLY_DOWN, kinds.ONLY_UP) > 0
        signals["severity"][is_out | is_harmless] = NONE
        signals["urgency"][
            is_out | (self.flags & (meanings.KNOWN | meanings.BOUNDED) == meanings.KNOWN)
        ] = NONE

    def end_repaired(self) -> None:
        """End a drift as soon as its last hours are plainly back, without waiting for a day."""
        signals = self.signals
        sign = np.sign(signals["back"])
        highest = (self._offsets(*self.hours(2)) * sign[:, None]).max(1)
        is_back = highest < np.minimum(
            np.abs(signals["back"]) + signals["swing"],
            np.abs(signals["offset"]) / 2 - 2 * signals["swing"],
        )
        is_back &= signals["severity"] > NONE
        signals["severity"][is_back], signals["rests_until"][is_back] = NONE, self.hour + 24

    def summary(self) -> NDArray[Any]:
        """Each signal's entry in the source's summary."""
        signals, (values, _) = self.signals, self.hours(24 * summaries.DAYS)
        entries = np.zeros(len(signals), summaries.ENTRY)
        # What never moves, such as a size, says nothing of health, unless its name says otherwise.
        is_told = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
        is_told |= (self.flags & _TELLING > 0) & (self.flags & meanings.STOCK == 0)
        is_told |= self.roles & kinds.CONDITION > 0
        is_told &= (signals["kind"] != kinds.STATE) & (self.roles & kinds.IGNORED == 0)
        levels = history.middles(values, values.shape[1], self.fewest)[:, 0]
        entries["level"] = np.where(is_told, levels, np.nan)
        entries["offset"] = np.where(signals["hours_a_day"] > 0, signals["offset"], np.nan)
        entries["kind"], entries["roles"] = signals["kind"], self.roles
        return entries

    def _units(self) -> Any:
        return np.maximum(self.signals["unit"], _SMALLEST_UNIT * np.abs(self.signals["level"]))

    def _offsets(self, values: Numbers, load: Numbers) -> Any:
        """How far each value is from its reference at that load. NaN if the load is not known."""
        offsets = values - self.signals["level"][:, None] - self.slopes @ np.nan_to_num(load)
        if (is_unknown := np.isnan(load).any(0)).any():
            offsets[np.outer(self.slopes.any(1), is_unknown)] = np.nan
        return offsets

    def _unexplained(self, value: Numbers, offset: Numbers) -> Numbers:
        """How far each signal is out, for certain, in a direction that matters."""
        level, sign = self.signals["level"], np.sign(offset)
        moved = value - level
        away = np.abs(offset) - _LOAD_DOUBT * np.maximum((moved - offset) * sign, 0)
        if self.source["steady_load"]:
            place = self.source["load_places"][-1] - 1
            change = np.nan_to_num(abs(moved[place] / level[place])) if level[place] else 0
            is_exempt = (self.flags & meanings.STOCK > 0) | (np.arange(len(away)) == place)
            away -= np.where(is_exempt | (change < 0.03), 0, 3 * change * np.abs(level))
        # If the signal itself stands still, it may be the load that is at fault.
        away = np.minimum(away, 2 * moved * sign)
        matters = self.roles & np.where(sign > 0, kinds.ONLY_DOWN, kinds.ONLY_UP) == 0
        return np.where(matters, away, 0)

    def _days(self, places: NDArray[Any]) -> Numbers:
        """These signals' offsets in each day since their references began, newest first."""
        recent = history.middles(
            self._offsets(*self.hours(history.HOURS))[places], 24, self.fewest[places]
        )
        begun, days = self.signals["begun"][places], recent
        if (count := min((self.hour - begun.min()) // 24, 4 * _PERIODS[-1]) - recent.shape[1]) > 0:
            newest = (self.hour - 1) // 24 - recent.shape[1]
            values = history.read(self.strips, history.DAILY, newest, int(count))
            days = np.hstack(
                [recent, self._offsets(values, loads.loads_in(self.source, values)[0])[places]]
            )
        days[self.hour - 24 * np.arange(days.shape[1]) - 12 < begun[:, None]] = np.nan
        return days

    def _weigh(self, places: NDArray[Any], away: Numbers, is_wide: bool, time: float) -> None:
        """Find how much of each signal's distance came gradually, and how grave that is."""
        signals, sign = self.signals[places], np.sign(self.signals["offset"][places])
        days = self._days(places) * sign[:, None]
        # A signal that has grown restless since its reference needs to go further.
        rough = 2 * np.nan_to_num(reference.median(np.abs(np.diff(days[:, :14], 2))))
        rise, length = rises(days)
        size = np.minimum(away[places], rise) / np.maximum(self._units()[places], rough).clip(1e-30)
        severity = np.where(
            size >= WARNING_SIZE, WARNING, np.where(size >= NOTICE_SIZE, NOTICE, NONE)
        )
        is_small = (away[places] < _WARNING_SHARE * np.abs(signals["level"])) & (size < _PLAIN_SIZE)
        severity[is_small & (severity == WARNING)] = NOTICE
        is_step = (away[places] > WARNING_SIZE * signals["unit"]) & (rise < away[places] / 8)
        if is_wide and is_step.mean() < 0.25:
            units = np.maximum(signals["unit"], rough / 2).clip(1e-30)
            together = history.middles(
                (days / units[:, None]).T.copy(), len(days), np.ones(days.shape[1])
            ).T
            (joint,), (joint_length,) = rises(together)
            if (wide := min(joint, together[0, 0])) >= _WIDE_SIZE:
                level = CRITICAL if wide >= WARNING_SIZE else WARNING
                joins = (severity < level) & ~is_step & (away[places] >= _WIDE_SIZE * units)
                severity[joins], length[joins] = level, joint_length
                rise[joins] = np.abs(signals["offset"][joins])
        severity = self._tempered(places, severity, size, rise / np.maximum(length, 1))
        is_new = (signals["severity"] == NONE) & (severity > NONE)
        offset = np.abs(signals["offset"])
        back = sign * np.maximum(offset - 0.75 * rise, offset / 4)
        is_graver = (severity > signals["severity"]) & (signals["severity"] < WARNING)
        self.signals["back"][places[is_graver]] = back[is_graver]
        is_new &= signals["urgency"] == NONE
        self.signals["since"][places[is_new]] = time - length[is_new] * DAY
        has_risen = severity > signals["severity"]
        self.signals["size"][places[has_risen]] = (offset / self._units()[places].clip(1e-30))[
            has_risen
        ].clip(0, 1e30)
        self.signals["severity"][places] = np.maximum(signals["severity"], severity)

    def _tempered(self, places: NDArray[Any], severity: Any, size: Numbers, pace: Numbers) -> Any:
        """Harmless drift is only a notice, and a value that has doubled or halved is critical."""
        signals, flags = self.signals[places], self.flags[places]
        expected, sign = signals["value"] - signals["offset"], np.sign(signals["offset"])
        share = np.abs(signals["offset"]) / np.minimum(
            np.abs(expected), np.abs(signals["value"])
        ).clip(1e-30)
        is_grave = (severity == WARNING) & (share >= 1) & (size >= 4 * WARNING_SIZE)
        severity = np.where(is_grave & (flags & meanings.BOUNDED == 0), CRITICAL, severity)
        is_better = flags & np.where(sign > 0, meanings.WORSE_DOWN, meanings.WORSE_UP) > 0
        is_better &= self.roles[places] & (kinds.ONLY_UP | kinds.ONLY_DOWN) == 0
        is_demand = flags & meanings.DEMAND > 0
        is_demand &= signals["is_load"] | (flags & meanings.WORK == 0)
        # What has always filled at this pace is doing its job. Its time left is what matters.
        is_habit = (flags & meanings.STOCK > 0) & (pace < 2 * sign * signals["pace"])
        bounds = self.meanings[places]
        room = sign * (
            np.where(sign > 0, bounds["ceilings"][:, 0], bounds["floors"][:, 0]) - signals["value"]
        )
        has_room = (flags & meanings.STOCK > 0) & (room > _ROOM_DAYS * pace)
        is_harmless = is_better | is_demand | has_room | (is_habit & (share < 0.5))
        severity = np.where(is_harmless, np.minimum(severity, NOTICE), severity)
        return np.where(is_habit & (flags & meanings.BOUNDED > 0), NONE, severity)


def rises(days: Numbers) -> tuple[Numbers, Numbers]:
    """How far each row has risen gradually up to its first day, and over how many days.

    That is its greatest rise over three periods running, with its steps taken out. No period counts
    for more than twice the least of the three.

    >>> rises(np.array([[9.0, 6, 3, 0], [9, 9, 0, 0]]))[0].tolist()
    [9.0, 0.0]
    """
    days = np.take_along_axis(days, np.argsort(np.isnan(days), axis=1, kind="stable"), axis=1)
    best, length = np.zeros(len(days)), np.zeros(len(days))
    for period in (period for period in _PERIODS if 4 * period <= days.shape[1]):
        smooth = _without_steps(days[:, : 4 * period])
        moves = -np.diff(history.middles(smooth, period, np.full(len(days), period / 2)))
        least = moves.min(1, keepdims=True)
        rise = np.minimum(moves, 2 * least).sum(1) * (6 * least[:, 0] > moves.max(1))
        best, length = np.fmax(best, rise), np.where(rise > best, 3 * period, length)
    return best, length


def _without_steps(days: Numbers) -> Numbers:
    """A step is a day's move that is far above the usual, and much of all that the row moved."""
    moves = np.diff(days, prepend=days[:, :1])
    usual, whole = reference.median(np.abs(moves[:, 1:])), np.abs(np.nansum(moves, axis=1))
    is_step = np.abs(moves) > np.maximum(4 * usual, whole / 10)[:, None]
    return np.cumsum(np.where(is_step, 0, moves), axis=1)


def renew(signals: NDArray[Any], which: Any, hour: int) -> None:
    """Have these signals learn their references anew, from this hour."""
    signals["begun"][which], signals["hours_a_day"][which] = hour, 0
    signals["severity"][which] = NONE
