package weir.portable;

import static weir.portable.Steps.describe;
import static weir.portable.Steps.events;
import static weir.portable.Steps.sorted;

import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.LengthPrefixCoder;
import org.apache.beam.sdk.coders.TimestampPrefixingWindowCoder;
import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.Max;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.Values;
import org.apache.beam.sdk.transforms.View;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionView;
import org.junit.Test;

public class CustomWindowTest {
  private static final Coder<Span> PREFIXED = TimestampPrefixingWindowCoder.of(LengthPrefixCoder.of(Span.CODER));
  private static final String ADVICE = "TimestampPrefixingWindowCoder.of(LengthPrefixCoder.of(";

  private final Pipeline p = Jobs.pipeline();

  @Test
  public void windowsOfAnOwnTypeGroupAndMerge() {
    PCollection<KV<String, Integer>> events = p.apply(events("a1 a3 a2 a5 b3 a11"));
    PCollection<KV<String, Integer>> decades = events.apply("Decades", Window.into(new Decades(Span.CODER)));
    PAssert.that(describe(decades.apply("By decade", GroupByKey.create())))
        .containsInAnyOrder("a [1, 2, 3, 5] until 10", "b [3] until 10", "a [11] until 20");
    PAssert.that(decades.apply(Sum.integersPerKey())).inWindow(new Span(0, 10)).containsInAnyOrder(KV.of("a", 11), KV.of("b", 3));
    PAssert.that(describe(events.apply("Streaks", Window.into(new Streaks())).apply("By streak", GroupByKey.create())))
        .containsInAnyOrder("a [1, 2, 3] until 4", "a [5] until 6", "b [3] until 4", "a [11] until 12");
    Jobs.pass(p);
  }

  @Test
  public void stateSideInputsAndSplittingWorkWithAPrefixedCoder() {
    PCollection<KV<String, Integer>> decades = decades(PREFIXED);
    PAssert.that(decades.apply(ParDo.of(new RunningTotal())).apply(Max.integersPerKey())).containsInAnyOrder(KV.of("a", 3), KV.of("a", 11));
    PAssert.that(withNeighbours(decades)).containsInAnyOrder("1 in [1, 2]", "2 in [1, 2]", "11 in [11]");
    PAssert.that(countUp(decades).apply(Sum.longsGlobally().withoutDefaults())).containsInAnyOrder(1L, 55L);
    Jobs.pass(p);
  }

  @Test
  public void stateIsRefusedWithABareCoder() {
    decades(Span.CODER).apply("Total", ParDo.of(new RunningTotal()));
    Jobs.failWith(p, "cannot run step \"Total", ADVICE);
  }

  @Test
  public void aSideInputIsRefusedWithABareCoder() {
    withNeighbours(decades(Span.CODER));
    Jobs.failWith(p, "cannot run step \"Neighbours", ADVICE);
  }

  @Test
  public void splittingIsRefusedWithABareCoder() {
    countUp(decades(Span.CODER));
    Jobs.failWith(p, "cannot run step \"Count up", ADVICE);
  }

  private PCollection<KV<String, Integer>> decades(Coder<Span> coder) {
    return p.apply(events("a1 a2 a11")).apply(Window.into(new Decades(coder)));
  }

  private static PCollection<Long> countUp(PCollection<KV<String, Integer>> events) {
    return events.apply("Limits", Values.create()).apply("Count up", ParDo.of(new CountUp()));
  }

  private static PCollection<String> withNeighbours(PCollection<KV<String, Integer>> events) {
    PCollection<Integer> numbers = events.apply(Values.create());
    PCollectionView<Iterable<Integer>> all = numbers.apply(View.asIterable());
    DoFn<Integer, String> look =
        new DoFn<Integer, String>() {
          @ProcessElement
          public void process(ProcessContext c) {
            c.output(c.element() + " in " + sorted(c.sideInput(all)));
          }
        };
    return numbers.apply("Neighbours", ParDo.of(look).withSideInputs(all));
  }
}
