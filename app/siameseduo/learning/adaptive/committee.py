"""From raw readings to each member's vote. Both halves of the method read through this."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from siameseduo.learning.adaptive.convolutions import encoded, series_in
from siameseduo.learning.adaptive.departures import widened
from siameseduo.learning.adaptive.members import gaussians
from siameseduo.learning.adaptive.members.neighbours import vote_matches, vote_neighbours
from siameseduo.learning.adaptive.members.siamese import vote_siamese
from siameseduo.learning.adaptive.metric import view_of
from siameseduo.learning.adaptive.novelty import NoveltyScorer
from siameseduo.learning.adaptive.options import MEMBERS
from siameseduo.learning.adaptive.scaling import in_scales, scaled
from siameseduo.learning.adaptive.training_set import FeatureViews
from siameseduo.learning.method import Floats, Integers, State
from siameseduo.learning.networks.engines import Engine


class Committee:
    """The fitted members, each of which votes on a reading's class.

    `view` scales raw readings, fills in missing values and applies the learned metric. `votes` then
    gives each member's log score for each class.
    """

    def __init__(self, weights: State, engine: Engine) -> None:
        self.weights = weights
        self.classes: Integers = weights["classes"]  # those in force, as the model numbers them
        self._series = series_in(weights)
        self.uses_departures: bool = weights["departures"]
        self.novelty = NoveltyScorer(weights["novelty"])
        voters: dict[str, Callable[[State, FeatureViews], Floats]] = {
            "siamese": partial(vote_siamese, engine=engine),
            "independent": gaussians.vote_independent,
            "correlated": gaussians.vote_correlated,
            "clusters": gaussians.vote_clusters,
            "neighbours": vote_neighbours,
            "matches": vote_matches,
        }
        members = weights["members"]
        self._voters = [partial(voters[name], members[name]) for name in MEMBERS if name in members]

    def view(self, features: Floats, departures: Floats | None = None) -> FeatureViews:
        features, scaling = encoded(self._series, features), self.weights["scaling"]
        points = self.novelty.complete(scaled(scaling, features))
        given = features[:, :0] if departures is None else departures
        used = widened(given, self.uses_departures * features.shape[1])
        return view_of(self.weights["metric"], points, in_scales(scaling, used))

    def votes(self, view: FeatureViews, voting: Sequence[bool] | None = None) -> Floats:
        """Shaped (member, reading, class in force); 0 for a member that is not `voting`."""
        votes = np.zeros((len(self._voters), len(view.scaled), len(self.classes)), np.float32)
        for member, vote in enumerate(self._voters):
            if voting is None or voting[member]:
                votes[member] = vote(view)
        return votes
