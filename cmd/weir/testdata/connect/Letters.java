import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.cli.ConnectStandalone;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;

/**
 * Has sink connectors of Kafka Connect fail on orders in several ways, and prints the topics of the orders
 * and of the dead letters. To record letters.json again, from this directory, with a new Kafka node:
 *
 * <pre>
 * work=$(mktemp -d)
 * mvn -q dependency:copy-dependencies -DoutputDirectory=$work
 * javac -proc:none -cp "$work/*" -d $work ../Recording.java Letters.java
 * java -cp "$work:$work/*" -XX:MaxJavaStackTraceDepth=1 Letters $WEIR_TEST_KAFKA $work > letters.json
 * </pre>
 *
 * The depth of 1 keeps the stack traces short.
 */
public class Letters {
  static final String WORKER = """
      bootstrap.servers=%s
      offset.storage.file.filename=%s
      listeners=http://127.0.0.1:0
      plugin.discovery=only_scan
      key.converter=org.apache.kafka.connect.json.JsonConverter
      key.converter.schemas.enable=false
      value.converter=org.apache.kafka.connect.json.JsonConverter
      value.converter.schemas.enable=false
      """;

  /** Its transform needs each value to be an object. */
  static final String CONNECTOR = """
      name=%1$s-sink
      topics=%1$s
      connector.class=Letters$Sink
      transforms=fault
      transforms.fault.type=org.apache.kafka.connect.transforms.ExtractField$Value
      transforms.fault.field=fault
      errors.tolerance=all
      errors.deadletterqueue.topic.name=%1$s-dlq
      errors.deadletterqueue.context.headers.enable=true
      """;

  public static void main(String[] args) throws Exception {
    var counts = Map.of("orders", 9, "orders-dlq", 8, "twice", 1, "twice-dlq", 1, "twice-dlq-dlq", 1);
    try (var recording = new Recording(args[0], counts)) {
      recording.send("orders", "7", "{\"fault\": \"none\"}");
      recording.send("orders", "7", "no JSON");
      recording.send("orders", "no JSON", "{\"fault\": \"none\"}");
      recording.send("orders", "7", "[ 1, 2 ]");
      recording.send("orders", "7", "{ \"fault\": \"refused\" }");
      recording.send("orders", null, "no JSON", "trace", "a", "null", null, "empty", "", "trace", "b");
      recording.send("orders", null, null);
      recording.send("orders", "no JSON", "no JSON");
      recording.sendAsReplay("orders", "7", "no JSON", 1);
      recording.send("twice", "7", "no JSON", "trace", "a");

      Path work = Path.of(args[1]);
      List<String> files = new ArrayList<>();
      files.add(write(work, "worker", WORKER.formatted(args[0], work.resolve("offsets"))));
      for (String topic : List.of("orders", "twice", "twice-dlq")) {
        files.add(write(work, topic, CONNECTOR.formatted(topic)));
      }
      new Thread(() -> ConnectStandalone.main(files.toArray(String[]::new))).start();
      recording.print();
    } catch (Exception e) {
      e.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
    Runtime.getRuntime().halt(0); // The worker would run for ever.
  }

  static String write(Path directory, String name, String properties) throws Exception {
    return Files.writeString(directory.resolve(name + ".properties"), properties).toString();
  }

  public static class Sink extends SinkConnector {
    private Map<String, String> settings;

    @Override public void start(Map<String, String> settings) { this.settings = settings; }
    @Override public List<Map<String, String>> taskConfigs(int most) { return List.of(settings); }
    @Override public Class<? extends Task> taskClass() { return Put.class; }
    @Override public ConfigDef config() { return new ConfigDef(); }
    @Override public String version() { return "1"; }
    @Override public void stop() {}
  }

  /** Reports the orders that it refuses, one with an exception that has no message, and drops the rest. */
  public static class Put extends SinkTask {
    @Override
    public void put(Collection<SinkRecord> orders) {
      for (SinkRecord order : orders) {
        if (order.value() == null) {
          context.errantRecordReporter().report(order, new NullPointerException());
        } else if (order.value().equals("refused")) {
          context.errantRecordReporter().report(order, new IllegalStateException("no customer"));
        }
      }
    }

    @Override public void start(Map<String, String> settings) {}
    @Override public String version() { return "1"; }
    @Override public void stop() {}
  }
}
