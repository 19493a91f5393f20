package weir.portable;

import static weir.portable.Steps.events;
import static weir.portable.Steps.fixed;
import static weir.portable.Steps.window;

import java.util.List;
import java.util.Objects;
import java.util.stream.StreamSupport;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.coders.BigEndianLongCoder;
import org.apache.beam.sdk.coders.NullableCoder;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.schemas.JavaFieldSchema;
import org.apache.beam.sdk.schemas.annotations.DefaultSchema;
import org.apache.beam.sdk.schemas.transforms.Convert;
import org.apache.beam.sdk.schemas.transforms.Group;
import org.apache.beam.sdk.schemas.transforms.Select;
import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.transforms.Combine;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Flatten;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.Mean;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Redistribute;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.Values;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionList;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.junit.Test;

public class ShuffleTest {
  private final Pipeline p = Jobs.pipeline();

  @Test
  public void flattenTakesDifferentCodersOrNoInputs() {
    PCollection<Long> varying = p.apply("Varying", Create.of(1L, 300L).withCoder(VarLongCoder.of()));
    PCollection<Long> wide = p.apply("Wide", Create.of(2L).withCoder(BigEndianLongCoder.of()));
    PCollection<Long> nullable = p.apply("Nullable", Create.of(3L).withCoder(NullableCoder.of(BigEndianLongCoder.of())));
    PCollection<Long> none = PCollectionList.<Long>empty(p).apply("None", Flatten.pCollections()).setCoder(VarLongCoder.of());
    PAssert.that(none).empty();
    PAssert.that(PCollectionList.of(List.of(varying, wide, nullable, none, wide)).apply("All", Flatten.pCollections()))
        .containsInAnyOrder(1L, 300L, 2L, 2L, 3L);
    Jobs.pass(p);
  }

  @Test
  public void redistributeKeepsElementsAndWindows() {
    PCollection<KV<String, Integer>> moved =
        p.apply(events("a1 b2 a11")).apply(fixed(10)).apply("Anywhere", Redistribute.arbitrarily()).apply("By key", Redistribute.byKey());
    PAssert.that(moved).inWindow(window(0, 10)).containsInAnyOrder(KV.of("a", 1), KV.of("b", 2));
    PAssert.that(moved).inWindow(window(10, 20)).containsInAnyOrder(KV.of("a", 11));
    Jobs.pass(p);
  }

  @Test
  public void aCombineIsLifted() {
    PCollection<KV<String, Integer>> events = p.apply(events("a1 a2 b4 a12"));
    PAssert.that(events.apply(Combine.perKey(new TellingSum()))).containsInAnyOrder(KV.of("a", "15, merged"), KV.of("b", "4, merged"));
    PAssert.thatSingleton(events.apply(Values.create()).apply(Mean.globally())).isEqualTo(4.75);
    Jobs.pass(p);
  }

  /** Tells whether accumulators were merged, which after a plain GroupByKey they are not. */
  private static final class TellingSum extends Combine.CombineFn<Integer, KV<Integer, Boolean>, String> {
    @Override
    public KV<Integer, Boolean> createAccumulator() {
      return KV.of(0, false);
    }

    @Override
    public KV<Integer, Boolean> addInput(KV<Integer, Boolean> sum, Integer n) {
      return KV.of(sum.getKey() + n, sum.getValue());
    }

    @Override
    public KV<Integer, Boolean> mergeAccumulators(Iterable<KV<Integer, Boolean>> sums) {
      return KV.of(StreamSupport.stream(sums.spliterator(), false).mapToInt(KV::getKey).sum(), true);
    }

    @Override
    public String extractOutput(KV<Integer, Boolean> sum) {
      return sum.getKey() + (sum.getValue() ? ", merged" : "");
    }
  }

  @Test
  public void aLargeGroupIsReadInPagesAndMoreThanOnce() {
    PCollection<String> read =
        p.apply(GenerateSequence.from(0).to(6000))
            .apply(MapElements.into(TypeDescriptors.strings()).via(n -> String.format("%1000d", n)))
            .apply(WithKeys.of("all"))
            .apply(GroupByKey.create())
            .apply(ParDo.of(new ReadTwice()));
    String once = "StateBackedIterable of 6000000 bytes, with the sum " + 5999 * 6000 / 2;
    PAssert.that(read).containsInAnyOrder(once, once);
    Jobs.pass(p);
  }

  private static final class ReadTwice extends DoFn<KV<String, Iterable<String>>, String> {
    @ProcessElement
    public void process(@Element KV<String, Iterable<String>> group, OutputReceiver<String> out) {
      for (int pass = 0; pass < 2; pass++) {
        long bytes = 0;
        long sum = 0;
        for (String padded : group.getValue()) {
          bytes += padded.length();
          sum += Long.parseLong(padded.trim());
        }
        out.output(group.getValue().getClass().getSimpleName() + " of " + bytes + " bytes, with the sum " + sum);
      }
    }
  }

  @Test
  public void schemaTypesAreKeysAndValues() {
    PCollection<Sale> sales = p.apply(Create.of(Sale.of("FR", 2), Sale.of("DE", 5), Sale.of("FR", 3)));
    PCollection<Row> sums = sales.apply(Group.<Sale>byFieldNames("country").aggregateField("amount", Sum.ofLongs(), "amount"));
    PAssert.that(sums.apply(Select.fieldNames("key.country", "value.amount")).apply(Convert.to(Sale.class)))
        .containsInAnyOrder(Sale.of("FR", 5), Sale.of("DE", 5));
    Jobs.pass(p);
  }

  @DefaultSchema(JavaFieldSchema.class)
  public static final class Sale {
    public String country;
    public long amount;

    static Sale of(String country, long amount) {
      Sale sale = new Sale();
      sale.country = country;
      sale.amount = amount;
      return sale;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Sale sale && sale.country.equals(country) && sale.amount == amount;
    }

    @Override
    public int hashCode() {
      return Objects.hash(country, amount);
    }
  }
}
