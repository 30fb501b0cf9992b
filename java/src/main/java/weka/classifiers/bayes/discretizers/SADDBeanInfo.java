package weka.classifiers.bayes.discretizers;

import java.beans.PropertyDescriptor;
import java.beans.SimpleBeanInfo;
import keenbayes.weka.Labellers;

/** Gives the labeller its editor. Java finds this class by its name. Internal. */
public final class SADDBeanInfo extends SimpleBeanInfo {
  @Override
  public PropertyDescriptor[] getPropertyDescriptors() {
    return Labellers.propertiesOf(SADD.class);
  }
}
