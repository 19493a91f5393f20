import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Serializer;
import org.apache.kafka.common.serialization.UUIDDeserializer;
import org.apache.kafka.common.serialization.UUIDSerializer;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.BackOff;
import org.springframework.kafka.annotation.EnableKafka;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.BatchListenerFailedException;
import org.springframework.kafka.listener.DeadLetterPublishingRecoverer;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.kafka.support.serializer.DelegatingByTypeSerializer;
import org.springframework.kafka.support.serializer.ErrorHandlingDeserializer;
import org.springframework.kafka.support.serializer.JacksonJsonDeserializer;
import org.springframework.kafka.support.serializer.JacksonJsonSerializer;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.util.backoff.FixedBackOff;

/**
 * Has Spring Kafka fail on orders in several ways, and prints the topics of the orders and of the dead
 * letters. To record letters.json again, from this directory, with a new Kafka node:
 *
 * <pre>
 * work=$(mktemp -d)
 * mvn -q dependency:copy-dependencies -DoutputDirectory=$work
 * javac -cp "$work/*" -d $work ../Recording.java Letters.java
 * java -cp "$work:$work/*" -XX:MaxJavaStackTraceDepth=1 Letters $WEIR_TEST_KAFKA > letters.json
 * </pre>
 *
 * The depth of 1 keeps the stack traces short.
 */
@EnableKafka
public class Letters {
  public record Order(String fault) {}

  static final String KEY = "00000000-0000-0000-0000-000000000007";
  static final String THROWS = "{\"fault\":\"throws\"}";

  static String servers;

  public static void main(String[] args) throws Exception {
    servers = args[0];
    var counts = Map.ofEntries(
        Map.entry("orders", 10), Map.entry("orders-dlt", 9),
        Map.entry("batch", 2), Map.entry("batch-dlt", 1),
        Map.entry("twice", 2), Map.entry("twice-dlt", 2), Map.entry("twice-dlt-dlt", 2),
        Map.entry("kept", 2), Map.entry("kept-dlt", 2), Map.entry("kept-dlt-dlt", 2),
        Map.entry("retried", 4), Map.entry("retried-retry", 4), Map.entry("retried-dlt", 4));
    try (var recording = new Recording(servers, counts)) {
      recording.send("orders", KEY, "{\"fault\":\"none\"}");
      recording.send("orders", KEY, THROWS);
      recording.send("orders", KEY, "{\"fault\":\"wraps\"}");
      recording.send("orders", KEY, "no JSON");
      recording.send("orders", "no UUID", THROWS);
      recording.send("orders", "no UUID", "no JSON");
      recording.send("orders", null, THROWS, "trace", "a", "null", null, "empty", "", "trace", "b");
      recording.send("orders", KEY, null);
      recording.send("orders", KEY, "{ \"fault\": \"throws\", \"unknown\": 1 }");
      recording.sendAsReplay("orders", KEY, THROWS, 1);
      recording.send("batch", KEY, "{\"fault\":\"none\"}");
      recording.send("batch", KEY, THROWS);
      for (String topic : List.of("twice", "kept")) {
        recording.send(topic, KEY, THROWS, "trace", "a");
        recording.send(topic, "no UUID", THROWS);
      }
      recording.send("retried", KEY, THROWS, "trace", "a");
      recording.send("retried", KEY, "no JSON");
      recording.send("retried", "no UUID", THROWS);
      recording.sendAsReplay("retried", KEY, THROWS, 0);
      try (var context = new AnnotationConfigApplicationContext(Letters.class, Listeners.class)) {
        recording.print();
      }
    }
  }

  public static class Listeners {
    @KafkaListener(topics = {"orders", "twice", "kept"}, groupId = "billing", containerFactory = "usual")
    void bill(ConsumerRecord<UUID, Order> order) {
      switch (order.value() == null ? "throws" : order.value().fault()) {
        case "throws" -> throw new IllegalStateException("no customer");
        case "wraps" -> throw new IllegalStateException("no price", new ArithmeticException("overflow"));
        default -> {}
      }
    }

    @KafkaListener(topics = "batch", groupId = "batches", containerFactory = "usual", batch = "true")
    void billAll(List<ConsumerRecord<UUID, Order>> orders) {
      for (var order : orders) {
        try {
          bill(order);
        } catch (IllegalStateException e) {
          throw new BatchListenerFailedException("one order is wrong", e, order);
        }
      }
    }

    /** It takes any key, so a letter for a bad key fails here in another way than it first did. */
    @KafkaListener(topics = "twice-dlt", groupId = "repair", containerFactory = "anyKey")
    void repair(ConsumerRecord<byte[], Order> letter) {
      throw new UnsupportedOperationException("beyond repair");
    }

    @KafkaListener(topics = "kept-dlt", groupId = "second-repair", containerFactory = "keeping")
    void repairKeeping(ConsumerRecord<byte[], Order> letter) {
      repair(letter);
    }

    @RetryableTopic(attempts = "3", backOff = @BackOff(delay = 100), kafkaTemplate = "template",
        autoCreateTopics = "false", autoStartDltHandler = "false")
    @KafkaListener(topics = "retried", groupId = "shipping", containerFactory = "usual")
    void ship(ConsumerRecord<UUID, Order> order) {
      bill(order);
    }
  }

  @Bean
  ConcurrentKafkaListenerContainerFactory<Object, Object> usual(KafkaTemplate<Object, Object> template) {
    return containers(template, UUIDDeserializer.class, recoverer -> {});
  }

  @Bean
  ConcurrentKafkaListenerContainerFactory<Object, Object> anyKey(KafkaTemplate<Object, Object> template) {
    return containers(template, ByteArrayDeserializer.class, recoverer -> {});
  }

  /** The opposite of each default that decides which headers a second letter has. */
  @Bean
  ConcurrentKafkaListenerContainerFactory<Object, Object> keeping(KafkaTemplate<Object, Object> template) {
    return containers(template, ByteArrayDeserializer.class, recoverer -> {
      recoverer.setAppendOriginalHeaders(false);
      recoverer.setStripPreviousExceptionHeaders(false);
    });
  }

  static ConcurrentKafkaListenerContainerFactory<Object, Object> containers(
      KafkaTemplate<Object, Object> template, Class<?> keys, Consumer<DeadLetterPublishingRecoverer> settings) {
    var recoverer = new DeadLetterPublishingRecoverer(template);
    settings.accept(recoverer);
    var factory = new ConcurrentKafkaListenerContainerFactory<Object, Object>();
    factory.setCommonErrorHandler(new DefaultErrorHandler(recoverer, new FixedBackOff(0, 0)));
    factory.setConsumerFactory(new DefaultKafkaConsumerFactory<>(Map.of(
        "bootstrap.servers", servers,
        "auto.offset.reset", "earliest",
        "key.deserializer", ErrorHandlingDeserializer.class,
        "value.deserializer", ErrorHandlingDeserializer.class,
        ErrorHandlingDeserializer.KEY_DESERIALIZER_CLASS, keys,
        ErrorHandlingDeserializer.VALUE_DESERIALIZER_CLASS, JacksonJsonDeserializer.class,
        JacksonJsonDeserializer.VALUE_DEFAULT_TYPE, Order.class)));
    return factory;
  }

  /** A letter's key and value are bytes if they could not be deserialized, and otherwise objects. */
  @Bean
  KafkaTemplate<Object, Object> template() {
    Map<Class<?>, Serializer<?>> byType = Map.of(
        byte[].class, new ByteArraySerializer(),
        UUID.class, new UUIDSerializer(),
        Order.class, new JacksonJsonSerializer<Order>().noTypeInfo());
    return new KafkaTemplate<>(new DefaultKafkaProducerFactory<>(
        Map.of("bootstrap.servers", servers), new DelegatingByTypeSerializer(byType), new DelegatingByTypeSerializer(byType)));
  }

  /** Retry topics need one for their delays. */
  @Bean
  ThreadPoolTaskScheduler scheduler() {
    return new ThreadPoolTaskScheduler();
  }
}
