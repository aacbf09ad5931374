"""What `adaptive` is compared with. Each runs as a plug-in, under the papers' query rule."""

import numpy as np


def river_knn(classes):
    from river.neighbors import KNNClassifier, LazySearch

    return KNNClassifier(3, engine=LazySearch(window_size=10 * classes))


class LastLabel:
    def __init__(self):
        self.label = self.classes = 0

    def learn(self, features, label):
        self.label, self.classes = label, max(self.classes, label + 1)

    def predict(self, readings):
        return np.tile(np.eye(self.classes)[self.label], (len(readings), 1))


class NearestNeighbour:
    def __init__(self):
        self.points, self.labels, self.stacked = [], [], None

    def learn(self, features, label):
        self.points.append(features)
        self.labels.append(label)
        self.stacked = np.array(self.points)

    def predict(self, readings):
        squares = np.square(self.stacked).sum(axis=1) - 2 * readings @ self.stacked.T
        return np.eye(max(self.labels) + 1)[np.take(self.labels, squares.argmin(axis=1))]


def settings(name, classes):
    return {
        "paper": {"method": "siameseduo"},
        "kNN": {"method": f"{__name__}:river_knn", "options": {"classes": classes}},
        "Bayes": {"method": "river.naive_bayes:GaussianNB"},
        "forest": {"method": "river.forest:ARFClassifier"},
        "last": {"method": f"{__name__}:LastLabel"},
        "1-NN": {
            "method": f"{__name__}:NearestNeighbour",
            "options": {"examples_per_class": 10**6},
        },
    }[name]


RIVER = ("kNN", "Bayes", "forest")
PEERS = ("paper", *RIVER, "last", "1-NN")
