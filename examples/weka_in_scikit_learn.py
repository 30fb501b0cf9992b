"""Tune a pipeline of Weka's attribute selection and J48 with scikit-learn's grid search.

Usage: python examples/weka_in_scikit_learn.py arff/wine.arff
"""

import sys

from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

import keenbayes as kb
from keenbayes.weka import WekaClassifier, WekaFilter


def main(file: str) -> None:
    data = kb.read_data(file)
    select = WekaFilter("weka.filters.supervised.attribute.AttributeSelection")
    tree = WekaClassifier("weka.classifiers.trees.J48")
    # In a data frame, nominal columns stay nominal from one step to the next.
    pipeline = Pipeline([("select", select), ("tree", tree)]).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"tree__options": ["-M 2", "-M 10", "-M 40"]}, cv=5)
    search.fit(data.X, data.y)
    print(f"Best options: {search.best_params_['tree__options']}")
    print(search.best_estimator_["tree"].describe())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
