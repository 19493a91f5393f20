package weir.bench;

import java.util.Properties;

/** The settings of Kafka Streams. Those of the JVM are in the driver, which starts it. */
final class Tuning {
  private Tuning() {}

  static Properties of(String workload) {
    Properties p = new Properties();
    p.setProperty("processing.guarantee", "exactly_once_v2");
    // One for each input partition and core.
    p.setProperty("num.stream.threads", "2");
    p.setProperty("topology.optimization", "all");
    // Every task has one input, so there is nothing to wait for.
    p.setProperty("max.task.idle.ms", "-1");
    // Far more than one commit interval dirties, so nothing is evicted before a commit.
    p.setProperty("statestore.cache.max.bytes", Integer.toString(32 << 20));
    // RocksDB is for state that is large. The rest is faster on the heap.
    // Sessions are the exception: for each record, their store on the heap visits every later end time.
    if (!workload.equals("q11")) {
      p.setProperty("dsl.store.suppliers.class", "org.apache.kafka.streams.state.BuiltInDslStoreSuppliers$InMemoryDslStoreSuppliers");
    }
    p.setProperty("rocksdb.config.setter", RocksTuning.class.getName());

    p.setProperty("producer.compression.type", "snappy");
    // Large batches, which a commit flushes if they are not full.
    p.setProperty("producer.batch.size", Integer.toString(256 << 10));
    p.setProperty("producer.linger.ms", "100");
    // Few polls, and room for them, so that a partition is not paused after each.
    p.setProperty("consumer.max.poll.records", "5000");
    p.setProperty("buffered.records.per.partition", "20000");
    // The default of 64 KiB takes many reads for one fetch; -1 lets the kernel size the buffers.
    p.setProperty("receive.buffer.bytes", "-1");
    p.setProperty("send.buffer.bytes", "-1");
    // The second thread gets its tasks early in the warm-up.
    p.setProperty("consumer.heartbeat.interval.ms", "500");

    if (workload.equals("shuffle")) {
      // For latency: a commit that is due waits for neither a poll nor a long back-off.
      p.setProperty("poll.ms", "5");
      p.setProperty("producer.retry.backoff.ms", "5");
    }
    return p;
  }
}
