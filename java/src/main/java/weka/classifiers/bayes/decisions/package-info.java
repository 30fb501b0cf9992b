/** The decision options that every classifier of keenbayes has. */
package weka.classifiers.bayes.decisions;
