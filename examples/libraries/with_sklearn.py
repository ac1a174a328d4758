from sklearn.model_selection import StratifiedShuffleSplit


def held_out(labels, k):
    return set(next(StratifiedShuffleSplit(1, test_size=k).split(labels, labels))[1])
