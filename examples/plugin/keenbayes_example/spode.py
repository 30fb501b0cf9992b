"""A classifier in one file."""

import numpy as np

import keenbayes as kb


class SPODE(kb.DiscretizingClassifier):
    """Naive Bayes in which every column also depends on one parent column."""

    def __init__(self, discretizer: kb.Discretizer | None = None, *, parent: int = 0) -> None:
        self.discretizer = discretizer
        self.parent = parent

    def train(self, rows: kb.CodedRows) -> kb.Model:
        terms = []
        for j in range(len(rows.axes)):
            columns = [j] if j == self.parent else [self.parent, j]
            # The last axis is the class, and the one before it is column j's.
            counts = rows.count(*columns) + 1
            scores = np.log(counts / counts.sum(axis=-2, keepdims=True))
            terms.append(kb.Term([rows.axes[k] for k in columns], scores))
        return rows.model(np.log(rows.class_counts + 1), terms)
