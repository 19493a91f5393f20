import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.TopologyTestDriver;
import org.apache.kafka.streams.errors.StreamsException;
import org.apache.kafka.streams.kstream.GlobalKTable;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.Joined;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.Stores;

/**
 * Runs scenarios on Kafka Streams, with its default stores and handlers. The arguments are the JSON file
 * of the scenarios, the file for their outcomes, and a directory for state. The types are those of
 * streams_scenario_test.go, which explains their fields.
 */
public final class Scenarios {
  record Input(String topic, String key, String value, long time) {}

  record Scenario(
      String operation, String keep, long earliest, long latest, long size, long grace, long history,
      List<Input> backlog, List<Input> inputs) {}

  record Output(String key, String value, long time) {}

  record Outcome(List<Output> outputs, long dropped, boolean stopped) {}

  private static final class BadPair extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  public static void main(String[] args) throws IOException {
    ObjectMapper json = JsonMapper.builder().enable(MapperFeature.ACCEPT_CASE_INSENSITIVE_PROPERTIES).build();
    List<Outcome> outcomes = new ArrayList<>();
    for (Scenario scenario : json.readValue(new File(args[0]), Scenario[].class)) {
      outcomes.add(run(scenario, args[2]));
    }
    json.writeValue(new File(args[1]), outcomes);
  }

  private static Outcome run(Scenario scenario, String stateDir) {
    Properties config = new Properties();
    config.put(StreamsConfig.APPLICATION_ID_CONFIG, "scenario");
    config.put(StreamsConfig.STATE_DIR_CONFIG, stateDir);
    config.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
    config.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
    try (TopologyTestDriver driver = new TopologyTestDriver(topology(scenario), config)) {
      boolean stopped = false;
      try {
        if (scenario.backlog() != null) {
          put(driver, new Input("start", null, null, 0));
        }
        Objects.requireNonNullElse(scenario.inputs(), List.<Input>of()).forEach(input -> put(driver, input));
      } catch (StreamsException e) {
        if (!(e.getCause() instanceof BadPair)) {
          throw e;
        }
        stopped = true;
      }
      List<Output> outputs =
          driver.createOutputTopic("out", new StringDeserializer(), new StringDeserializer()).readRecordsToList().stream()
              .map(r -> new Output(r.key(), r.value(), r.timestamp()))
              .toList();
      return new Outcome(outputs, dropped(driver), stopped);
    }
  }

  private static void put(TopologyTestDriver driver, Input input) {
    // An outer join looks for unmatched records at most once a second of the wall clock.
    driver.advanceWallClockTime(Duration.ofSeconds(2));
    driver
        .createInputTopic(input.topic(), new StringSerializer(), new StringSerializer())
        .pipeInput(input.key(), input.value(), Instant.ofEpochMilli(input.time()));
  }

  private static long dropped(TopologyTestDriver driver) {
    return driver.metrics().entrySet().stream()
        .filter(metric -> metric.getKey().name().equals("dropped-records-total"))
        .mapToLong(metric -> ((Number) metric.getValue().metricValue()).longValue())
        .sum();
  }

  private static Topology topology(Scenario scenario) {
    StreamsBuilder builder = new StreamsBuilder();
    KStream<String, String> left = builder.stream("left");
    KStream<String, String> out =
        switch (scenario.operation()) {
          case "join" -> join(scenario, left, builder.stream("right"));
          case "table" -> lookUp(scenario, left, builder.table("right"));
          case "versioned table" -> lookUp(scenario, left, versionedTable(scenario, builder));
          case "global table" -> lookUpGlobally(scenario, left, builder.globalTable("right"));
          case "count" -> countWindows(scenario, left);
          case "sessions" -> countSessions(scenario, left);
          default -> throw new IllegalArgumentException("no operation is named " + scenario.operation());
        };
    out.to("out");
    if (scenario.backlog() != null) {
      addBacklog(builder, scenario.backlog());
    }
    return builder.build();
  }

  private static KStream<String, String> join(Scenario scenario, KStream<String, String> left, KStream<String, String> right) {
    JoinWindows span =
        JoinWindows.ofTimeDifferenceAndGrace(Duration.ofDays(1), Duration.ofMillis(scenario.grace()))
            .before(Duration.ofMillis(-scenario.earliest()))
            .after(Duration.ofMillis(scenario.latest()));
    return switch (scenario.keep()) {
      case "inner" -> left.join(right, Scenarios::pair, span);
      case "left" -> left.leftJoin(right, Scenarios::pair, span);
      case "outer" -> left.outerJoin(right, Scenarios::pair, span);
      default -> throw new IllegalArgumentException("no join is named " + scenario.keep());
    };
  }

  private static KTable<String, String> versionedTable(Scenario scenario, StreamsBuilder builder) {
    Duration history = Duration.ofMillis(scenario.history());
    return builder.table("right", Materialized.as(Stores.persistentVersionedKeyValueStore("versions", history)));
  }

  private static KStream<String, String> lookUp(Scenario scenario, KStream<String, String> left, KTable<String, String> table) {
    Joined<String, String, String> how = Joined.as("lookup");
    if (scenario.grace() > 0) {
      how = how.withGracePeriod(Duration.ofMillis(scenario.grace()));
    }
    return scenario.keep().equals("left") ? left.leftJoin(table, Scenarios::pair, how) : left.join(table, Scenarios::pair, how);
  }

  private static KStream<String, String> lookUpGlobally(Scenario scenario, KStream<String, String> left, GlobalKTable<String, String> table) {
    return scenario.keep().equals("left")
        ? left.leftJoin(table, (key, value) -> key, Scenarios::pair)
        : left.join(table, (key, value) -> key, Scenarios::pair);
  }

  private static String pair(String left, String right) {
    if ("bad".equals(left)) {
      throw new BadPair();
    }
    return Objects.toString(left, "none") + "+" + Objects.toString(right, "none");
  }

  private static KStream<String, String> countWindows(Scenario scenario, KStream<String, String> left) {
    TimeWindows windows = TimeWindows.ofSizeAndGrace(Duration.ofMillis(scenario.size()), Duration.ofMillis(scenario.grace()));
    return counts(left.groupByKey(Grouped.with(Serdes.String(), Serdes.String())).windowedBy(windows).count());
  }

  private static KStream<String, String> countSessions(Scenario scenario, KStream<String, String> left) {
    SessionWindows windows = SessionWindows.ofInactivityGapAndGrace(Duration.ofMillis(scenario.size()), Duration.ofMillis(scenario.grace()));
    return counts(left.groupByKey(Grouped.with(Serdes.String(), Serdes.String())).windowedBy(windows).count().suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded())));
  }

  private static KStream<String, String> counts(KTable<Windowed<String>, Long> table) {
    return table.toStream().map((window, count) -> KeyValue.pair(window.key(), String.valueOf(count)));
  }

  /**
   * The driver processes each record as it is put, so a task never has two to choose from. But it queues all that
   * one record makes the topology write to its own sources. The task then picks from those as from a real backlog.
   */
  private static void addBacklog(StreamsBuilder builder, List<Input> backlog) {
    KStream<String, String> start = builder.stream("start");
    for (String topic : List.of("left", "right")) {
      start.process(() -> new Replay(backlog.stream().filter(input -> input.topic().equals(topic)).toList())).to(topic);
    }
  }

  private static final class Replay extends ContextualProcessor<String, String, String, String> {
    private final List<Input> inputs;

    Replay(List<Input> inputs) {
      this.inputs = inputs;
    }

    @Override
    public void process(Record<String, String> start) {
      inputs.forEach(input -> context().forward(new Record<>(input.key(), input.value(), input.time())));
    }
  }
}
