package weir.portable;

import org.apache.beam.sdk.options.PipelineOptions;

/** The runner's options. Java refuses a flag that no interface declares, and sends only those that are set. */
public interface WeirOptions extends PipelineOptions {
  String getBootstrapServers();

  void setBootstrapServers(String value);

  String getApplicationId();

  void setApplicationId(String value);

  Integer getInternalParallelism();

  void setInternalParallelism(Integer value);

  Integer getTopicReplicationFactor();

  void setTopicReplicationFactor(Integer value);

  Integer getMaxBundleSize();

  void setMaxBundleSize(Integer value);

  Integer getMaxBundleTimeMs();

  void setMaxBundleTimeMs(Integer value);

  Integer getSessionTimeoutMs();

  void setSessionTimeoutMs(Integer value);

  String getStateDir();

  void setStateDir(String value);
}
