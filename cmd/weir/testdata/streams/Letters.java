import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.UUID;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.errors.DefaultProductionExceptionHandler;
import org.apache.kafka.streams.errors.ErrorHandlerContext;
import org.apache.kafka.streams.errors.LogAndContinueProcessingExceptionHandler;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;

/**
 * Has Kafka Streams fail on orders in several ways, and prints the orders and the dead letters that
 * it wrote for them. To record letters.json again, from the repository's root, with a Kafka node:
 *
 * <pre>
 * make bench/streams/target/built
 * java -cp 'bench/streams/target/lib/*' cmd/weir/testdata/streams/Letters.java $WEIR_TEST_KAFKA \
 *     > cmd/weir/testdata/streams/letters.json
 * </pre>
 */
public class Letters {
  /** Each order's value says what goes wrong with it. */
  static final List<String> ORDERS =
      List.of("fine", "throws", "too large", "too large, at another time", "throws after an output");

  public static class Step extends ContextualProcessor<String, String, String, String> {
    @Override
    public void process(Record<String, String> order) {
      String huge = "x".repeat(2 << 20);
      switch (order.value()) {
        case "throws" -> throw new IllegalStateException("no customer");
        case "too large" -> context().forward(order.withValue(huge));
        case "too large, at another time" ->
            context().forward(order.withValue(huge).withTimestamp(order.timestamp() - 60_000));
        case "throws after an output" -> {
          context().forward(order);
          throw new IllegalStateException("no customer");
        }
        default -> context().forward(order);
      }
    }
  }

  /** Goes on after a failed write, with the letters that Kafka Streams' own handler makes. */
  public static class GoOn extends DefaultProductionExceptionHandler {
    @Override
    public Response handleError(ErrorHandlerContext context, ProducerRecord<byte[], byte[]> record, Exception e) {
      return Response.resume(super.handleError(context, record, e).deadLetterQueueRecords());
    }
  }

  public static void main(String[] args) throws Exception {
    String id = "streams-" + UUID.randomUUID().toString().substring(0, 8);
    String orders = id + "-orders", valid = id + "-valid", dead = id + "-dlq";
    Map<String, Object> kafka = Map.of("bootstrap.servers", args[0]);
    Map<String, Object> config = new HashMap<>(kafka);
    config.put("application.id", id);
    config.put("default.key.serde", Serdes.StringSerde.class);
    config.put("default.value.serde", Serdes.StringSerde.class);
    config.put("errors.dead.letter.queue.topic.name", dead);
    config.put("processing.exception.handler", LogAndContinueProcessingExceptionHandler.class);
    config.put("production.exception.handler", GoOn.class);
    Topology topology =
        new Topology().addSource("in", orders).addProcessor("step", Step::new, "in").addSink("out", valid, "step");

    List<String> topics = List.of(orders, valid, dead);
    try (Admin admin = Admin.create(kafka)) {
      admin.createTopics(topics.stream().map(name -> new NewTopic(name, 1, (short) 1)).toList()).all().get();
      try (var producer = new KafkaProducer<>(kafka, new StringSerializer(), new StringSerializer());
          var streams = new KafkaStreams(topology, new StreamsConfig(config))) {
        for (String order : ORDERS) {
          var record = new ProducerRecord<>(orders, "key of " + order, order);
          record.headers().add("trace", order.getBytes(UTF_8));
          producer.send(record).get();
        }
        streams.start();
        System.out.printf(
            "{\"origins\": %s,%n\"letters\": %s}%n", read(kafka, orders, ORDERS.size()), read(kafka, dead, ORDERS.size() - 1));
      } finally {
        admin.deleteTopics(topics).all().get();
      }
    }
  }

  static String read(Map<String, Object> kafka, String topic, int count) {
    List<String> records = new ArrayList<>();
    try (var consumer = new KafkaConsumer<>(kafka, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.assign(List.of(new TopicPartition(topic, 0)));
      consumer.seekToBeginning(consumer.assignment());
      for (int polls = 0; records.size() < count; polls++) {
        if (polls == 120) {
          throw new IllegalStateException(topic + " has " + records.size() + " records, not " + count);
        }
        consumer.poll(Duration.ofSeconds(1)).forEach(record -> records.add(json(record)));
      }
    }
    return "[\n" + String.join(",\n", records) + "\n]";
  }

  static String json(ConsumerRecord<byte[], byte[]> record) {
    StringJoiner headers = new StringJoiner(", ");
    for (Header h : record.headers()) {
      headers.add("{\"key\": \"%s\", \"value\": %s}".formatted(h.key(), json(h.value())));
    }
    return "{\"timestamp\": %d, \"key\": %s, \"value\": %s, \"headers\": [%s]}"
        .formatted(record.timestamp(), json(record.key()), json(record.value()), headers);
  }

  static String json(byte[] bytes) {
    return bytes == null ? "null" : '"' + Base64.getEncoder().encodeToString(bytes) + '"';
  }
}
