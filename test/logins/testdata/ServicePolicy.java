import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses settings as managed services do. The first word of a topic's name chooses the rules. */
public class ServicePolicy implements CreateTopicPolicy {
  private static final Set<String> EDITABLE =
      Set.of("cleanup.policy", "compression.type", "max.message.bytes", "retention.bytes", "retention.ms");

  @Override
  public void validate(RequestMetadata topic) {
    Map<String, String> settings = topic.configs();
    switch (topic.topic().split("-")[0]) {
      case "confluent" -> {
        within(settings, "segment.bytes", 52428800, 1073741824);
        within(settings, "max.message.bytes", 0, 8388608);
      }
      case "serverless" -> {
        if (!EDITABLE.containsAll(settings.keySet())) {
          throw new InvalidConfigurationException("a setting cannot be edited");
        }
      }
      case "small" -> within(settings, "max.message.bytes", 0, 1048588);
      case "forgetful" -> {
        within(settings, "retention.ms", 0, 86400000);
        if (topic.topic().endsWith("-ledger")) {
          throw new PolicyViolationException("no compaction");
        }
      }
      default -> {}
    }
  }

  private static void within(Map<String, String> settings, String name, long least, long most) {
    String value = settings.get(name);
    if (value != null && (Long.parseLong(value) < least || Long.parseLong(value) > most)) {
      throw new PolicyViolationException(name + " is out of range");
    }
  }

  @Override
  public void configure(Map<String, ?> settings) {}

  @Override
  public void close() {}
}
