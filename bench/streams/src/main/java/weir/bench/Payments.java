package weir.bench;

import static weir.bench.Fields.bytes;

import java.time.Duration;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** The workloads over payments, which are "id,account,amount". */
final class Payments {
  private static final String TOTALS = "totals";

  private Payments() {}

  /** Each account's sum for each minute, as updates through the record cache. */
  static void windowedSum(StreamsBuilder builder, Job job) {
    amountsByAccount(builder, job)
        .groupByKey(Grouped.with(Serdes.Long(), Serdes.Long()))
        .windowedBy(TimeWindows.ofSizeAndGrace(Duration.ofMinutes(1), job.grace()))
        .reduce(Long::sum)
        .toStream()
        .map((at, sum) -> KeyValue.pair(bytes(at.window().start() + "," + at.key()), bytes(sum)))
        .to(job.output(), Job.BYTES);
  }

  /** Keeps each account's total, and gives it at every payment but the account's first. */
  static void runningTotals(StreamsBuilder builder, Job job) {
    // No record cache: a key almost never comes twice in one commit interval.
    builder.addStateStore(
        Stores.keyValueStoreBuilder(Stores.persistentKeyValueStore(TOTALS), Serdes.Long(), Serdes.Long()));
    amountsByAccount(builder, job)
        .repartition(Repartitioned.with(Serdes.Long(), Serdes.Long()))
        .process(Total::new, TOTALS)
        .to(job.output(), Job.BYTES);
  }

  /** Gives each payment its account as key, and sends it through one repartition. */
  static void shuffle(StreamsBuilder builder, Job job) {
    job.read(builder)
        .selectKey((key, payment) -> bytes(new Fields(payment).skip().number()))
        .repartition(Repartitioned.with(Serdes.ByteArray(), Serdes.ByteArray()))
        .to(job.output(), Job.BYTES);
  }

  private static KStream<Long, Long> amountsByAccount(StreamsBuilder builder, Job job) {
    return job.read(builder)
        .filter((key, payment) -> payment.length > 0)
        .map(
            (key, payment) -> {
              Fields fields = new Fields(payment).skip();
              return KeyValue.pair(fields.number(), fields.number());
            });
  }

  private static final class Total extends ContextualProcessor<Long, Long, byte[], byte[]> {
    private KeyValueStore<Long, Long> totals;

    @Override
    public void init(ProcessorContext<byte[], byte[]> context) {
      super.init(context);
      totals = context.getStateStore(TOTALS);
    }

    @Override
    public void process(Record<Long, Long> payment) {
      Long before = totals.get(payment.key());
      long total = payment.value() + (before == null ? 0 : before);
      totals.put(payment.key(), total);
      if (before != null) {
        context().forward(new Record<>(bytes(payment.key()), bytes(total), payment.timestamp()));
      }
    }
  }
}
