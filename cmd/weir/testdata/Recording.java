import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * The topics of one recording, which it creates, fills, prints as JSON and deletes. It has no main:
 * spring/Letters.java and connect/Letters.java say how to compile and run it with them.
 */
final class Recording implements AutoCloseable {
  /** Not 0, so that a partition which is read wrongly or not at all shows. */
  static final int PARTITION = 1;

  private final Map<String, Object> kafka;
  private final Map<String, Integer> counts;
  private final Admin admin;
  private final KafkaProducer<byte[], byte[]> producer;

  /** The origins are older than their letters, so that a test can tell whose timestamp it has. */
  private long timestamp = System.currentTimeMillis() - Duration.ofMinutes(10).toMillis();

  /** Takes each topic's name, and how many records it will have in the end. */
  Recording(String servers, Map<String, Integer> counts) throws Exception {
    this.counts = counts;
    kafka = Map.of("bootstrap.servers", servers);
    admin = Admin.create(kafka);
    admin.createTopics(counts.keySet().stream().map(name -> new NewTopic(name, PARTITION + 1, (short) 1)).toList()).all().get();
    producer = new KafkaProducer<>(kafka, new ByteArraySerializer(), new ByteArraySerializer());
  }

  /** Takes the headers as names and values in turn. */
  void send(String topic, String key, String value, String... headers) throws Exception {
    var record = new ProducerRecord<>(topic, PARTITION, timestamp += 1000, bytes(key), bytes(value));
    for (int i = 0; i < headers.length; i += 2) {
      record.headers().add(new RecordHeader(headers[i], bytes(headers[i + 1])));
    }
    producer.send(record).get();
  }

  /** Sends a record as the first `weir dlq replay` of the topic's record at an offset does. */
  void sendAsReplay(String topic, String key, String value, int offset) throws Exception {
    send(topic, key, value, "__weir.replay.count", "1", "__weir.replay.topic", topic,
        "__weir.replay.partition", "" + PARTITION, "__weir.replay.offset", "" + offset);
  }

  /** Waits for all the records. */
  void print() {
    var topics = new StringJoiner(",\n", "{\n", "\n}");
    counts.keySet().stream().sorted().forEach(topic -> topics.add('"' + topic + "\": " + read(topic)));
    System.out.println(topics);
  }

  private String read(String topic) {
    var records = new StringJoiner(",\n", "[\n", "\n]");
    try (var consumer = new KafkaConsumer<>(kafka, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      var partitions = List.of(new TopicPartition(topic, 0), new TopicPartition(topic, PARTITION));
      consumer.assign(partitions);
      consumer.seekToBeginning(partitions);
      long deadline = System.currentTimeMillis() + Duration.ofMinutes(1).toMillis();
      int missing = counts.get(topic);
      while (missing > 0 && System.currentTimeMillis() < deadline) {
        for (var record : consumer.poll(Duration.ofSeconds(1))) {
          records.add(json(record));
          missing--;
        }
      }
      if (missing != 0) {
        throw new IllegalStateException(topic + " is " + missing + " short of its " + counts.get(topic) + " records");
      }
    }
    return records.toString();
  }

  private static String json(ConsumerRecord<byte[], byte[]> r) {
    var headers = new StringJoiner(", ");
    for (Header h : r.headers()) {
      headers.add("{\"key\": \"" + h.key() + "\", \"value\": " + base64(h.value()) + "}");
    }
    return "{\"partition\": %d, \"timestamp\": %d, \"key\": %s, \"value\": %s, \"headers\": [%s]}"
        .formatted(r.partition(), r.timestamp(), base64(r.key()), base64(r.value()), headers);
  }

  private static String base64(byte[] bytes) {
    return bytes == null ? "null" : '"' + Base64.getEncoder().encodeToString(bytes) + '"';
  }

  private static byte[] bytes(String text) {
    return text == null ? null : text.getBytes(UTF_8);
  }

  @Override
  public void close() throws ExecutionException, InterruptedException {
    try (admin; producer) {
      admin.deleteTopics(counts.keySet()).all().get();
    }
  }
}
