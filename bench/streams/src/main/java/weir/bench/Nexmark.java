package weir.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static weir.bench.Fields.bytes;

import java.nio.ByteBuffer;
import java.time.Duration;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.kstream.TimeWindows;

/** The queries over auction events. Those with windows give updates through the record cache. */
final class Nexmark {
  private static final byte PERSON = 'P'; // id,name,details
  private static final byte AUCTION = 'A'; // id,seller,details
  private static final byte BID = 'B'; // auction,bidder,price,details

  private static final Duration WINDOW = Duration.ofSeconds(10);
  private static final Duration PERIOD = Duration.ofSeconds(5);
  // Beam splits a session at a gap of exactly 10 s, and Kafka Streams only above its setting.
  private static final Duration GAP = Duration.ofSeconds(10).minusMillis(1);

  // A bid that is only counted needs no content in the repartition topic.
  private static final byte[] NOTHING = {};
  private static final Grouped<Long, byte[]> COUNTED = Grouped.with(Serdes.Long(), Serdes.ByteArray());

  private Nexmark() {}

  /** q1: every bid, with its price in euros. */
  static void convertCurrency(StreamsBuilder builder, Job job) {
    bids(builder, job)
        .mapValues(
            bid -> {
              Fields f = new Fields(bid).skip();
              return f.restAfter(bytes(f.number() + "," + f.number() + "," + f.number() * 908 / 1000 + ","));
            })
        .to(job.output(), Job.BYTES);
  }

  /** q5: the auction with the most bids in each sliding window. */
  static void hotItems(StreamsBuilder builder, Job job) {
    bids(builder, job)
        .map((key, bid) -> KeyValue.pair(new Fields(bid).skip().number(), NOTHING))
        .groupByKey(COUNTED)
        .windowedBy(TimeWindows.ofSizeAndGrace(WINDOW, job.grace()).advanceBy(PERIOD))
        .count()
        .toStream()
        // Counts only grow, so the highest update is the highest count, with no subtractor.
        .map((at, bids) -> KeyValue.pair(at.window().start(), new Item(at.key(), bids)))
        .groupByKey(Grouped.with(Serdes.Long(), Item.SERDE))
        .reduce(Item::hotter)
        .toStream()
        .map((start, item) -> KeyValue.pair(bytes(start), bytes(item.auction() + "," + item.bids())))
        .to(job.output(), Job.BYTES);
  }

  /**
   * q8: the people who opened auctions in the window in which they joined. One reduce takes one
   * repartition topic and one store, where a join would take two of each.
   */
  static void newSellers(StreamsBuilder builder, Job job) {
    job.read(builder)
        .filter((key, event) -> is(event, PERSON) || is(event, AUCTION))
        .map((key, event) -> byPerson(event))
        .groupByKey(Grouped.with(Serdes.Long(), Seller.SERDE))
        .windowedBy(TimeWindows.ofSizeAndGrace(WINDOW, job.grace()))
        .reduce(Seller::merge)
        .toStream()
        .filter((at, seller) -> !seller.name().isEmpty() && seller.auctions() > 0)
        .map((at, s) -> KeyValue.pair(bytes(at.window().start() + "," + at.key()), bytes(s.name() + "," + s.auctions())))
        .to(job.output(), Job.BYTES);
  }

  /** q11: the number of bids in each of a bidder's sessions. A null withdraws a session that has grown. */
  static void bidderSessions(StreamsBuilder builder, Job job) {
    bids(builder, job)
        .map((key, bid) -> KeyValue.pair(new Fields(bid).skip().skip().number(), NOTHING))
        .groupByKey(COUNTED)
        .windowedBy(SessionWindows.ofInactivityGapAndGrace(GAP, job.grace()))
        .count()
        .toStream()
        .map(
            (at, bids) ->
                KeyValue.pair(
                    bytes(at.window().start() + "," + at.window().end() + "," + at.key()),
                    bids == null ? null : bytes(bids)))
        .to(job.output(), Job.BYTES);
  }

  private static KStream<byte[], byte[]> bids(StreamsBuilder builder, Job job) {
    return job.read(builder).filter((key, event) -> is(event, BID));
  }

  private static boolean is(byte[] event, byte kind) {
    return event.length > 0 && event[0] == kind;
  }

  private static KeyValue<Long, Seller> byPerson(byte[] event) {
    Fields f = new Fields(event).skip();
    return is(event, PERSON)
        ? KeyValue.pair(f.number(), new Seller(f.text(), 0))
        : KeyValue.pair(f.skip().number(), new Seller("", 1));
  }

  private record Item(long auction, long bids) {
    static final Serde<Item> SERDE =
        Serdes.serdeFrom(
            (topic, item) -> ByteBuffer.allocate(16).putLong(item.auction).putLong(item.bids).array(),
            (topic, data) -> new Item(ByteBuffer.wrap(data).getLong(), ByteBuffer.wrap(data).getLong(8)));

    /** Breaks a tie for the older auction. */
    Item hotter(Item other) {
      return bids > other.bids || bids == other.bids && auction < other.auction ? this : other;
    }
  }

  /** What a window has seen of one person. The name is empty unless the person joined in it. */
  private record Seller(String name, int auctions) {
    static final Serde<Seller> SERDE =
        Serdes.serdeFrom(
            (topic, seller) -> {
              byte[] name = bytes(seller.name);
              return ByteBuffer.allocate(4 + name.length).putInt(seller.auctions).put(name).array();
            },
            (topic, data) -> new Seller(new String(data, 4, data.length - 4, UTF_8), ByteBuffer.wrap(data).getInt()));

    Seller merge(Seller other) {
      return new Seller(name.isEmpty() ? other.name : name, auctions + other.auctions);
    }
  }
}
