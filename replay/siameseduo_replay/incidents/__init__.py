"""Events raised with no labels, judged against a list of incidents."""

from siameseduo_replay.incidents.files import read_incidents, read_trial
from siameseduo_replay.incidents.judge import TITLES, Alarm, Incident, Judgement
from siameseduo_replay.incidents.trial import IncidentTrial

__all__ = [
    "TITLES",
    "Alarm",
    "Incident",
    "IncidentTrial",
    "Judgement",
    "read_incidents",
    "read_trial",
]
