/** The choices for a classifier's {@code -discretizer} option. */
package weka.classifiers.bayes.discretizers;
