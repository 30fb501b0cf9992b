"""Cross-validate CHNB beside Weka's own naive Bayes, with plain python-weka-wrapper3.

Usage: python examples/wrapper_cross_validate.py arff/wine.arff
"""

import logging
import sys

from weka.classifiers import Classifier, Evaluation
from weka.core import jvm
from weka.core.classes import Random
from weka.core.converters import load_any_file

from keenbayes.weka import jar_path

SCHEMES = {
    "weka.classifiers.bayes.NaiveBayes": [],
    "weka.classifiers.bayes.CHNB": ["-discretizer", "sadd"],
}


def main(file: str) -> None:
    data = load_any_file(file, class_index="last")
    for classname, options in SCHEMES.items():
        evaluation = Evaluation(data)
        classifier = Classifier(classname=classname, options=options)
        evaluation.crossvalidate_model(classifier, data, 10, Random(1))
        print(f"{classname}: {evaluation.percent_correct:.2f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    # The jar must be named here: Weka does not see one that is added after the start.
    jvm.start(class_path=[jar_path()], logging_level=logging.WARNING)
    try:
        main(sys.argv[1])
    finally:
        jvm.stop()
