"""SiameseDuo++: a second siamese network, trained on the first one's augmented encodings."""

from siameseduo.learning.method import Example, Floats, Integers, MethodConfig, State
from siameseduo.learning.networks.augmentation import augment
from siameseduo.learning.networks.network import Adam, Network
from siameseduo.learning.networks.pairs import balanced_pairs
from siameseduo.learning.papers.actisiamese import SiameseNetwork, predict
from siameseduo.learning.papers.method import NetworkSetup, PaperMethod


class SiameseDuoNetworks:
    """SiameseDuo++'s two networks: the first encodes, and the second compares encodings."""

    def __init__(self, setup: NetworkSetup) -> None:
        self._setup, options = setup, setup.options
        self._first = SiameseNetwork(setup)
        sizes = [options.layers_for(setup.width)[-1], options.s2_hidden, 1]
        self._s2 = Network.he_normal(sizes, 0, setup.rng)
        self._adam = Adam.fresh(self._s2, options.s2_rate, options.s2_l2, options.rectified)

    def train(self, points: Floats, labels: Integers, newest: Example) -> None:
        options, rng = self._setup.options, self._setup.rng
        self._first.train(points, labels, newest)
        copies = (options.interpolations, options.extrapolations, options.noises)
        encodings, classes = augment(self.encode(points), labels, copies, rng)
        pairs = balanced_pairs(classes, rng)
        self._setup.engine.train_pairs(self._s2, self._adam, encodings, *pairs)

    def encode(self, points: Floats) -> Floats:
        return self._first.encode(points)

    def weights(self, points: Floats, labels: Integers) -> State:
        return self._first.weights(points, labels) | {"head": self._s2.state()}

    def state(self) -> State:
        return {"first": self._first.state(), "s2": self._s2.state(), "adam": self._adam.state()}

    def restore(self, state: State) -> None:
        self._first.restore(state["first"])
        self._s2, self._adam = Network(**state["s2"]), Adam(**state["adam"])


def siameseduo(config: MethodConfig) -> PaperMethod:
    return PaperMethod(config, SiameseDuoNetworks, predict)
