package weir.portable;

import static weir.portable.Steps.describe;
import static weir.portable.Steps.event;
import static weir.portable.Steps.events;
import static weir.portable.Steps.fixed;
import static weir.portable.Steps.second;
import static weir.portable.Steps.sorted;
import static weir.portable.Steps.window;

import java.util.List;
import java.util.Map;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.Values;
import org.apache.beam.sdk.transforms.View;
import org.apache.beam.sdk.transforms.windowing.AfterPane;
import org.apache.beam.sdk.transforms.windowing.AfterWatermark;
import org.apache.beam.sdk.transforms.windowing.Sessions;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionView;
import org.joda.time.Duration;
import org.junit.Test;

public class WindowTest {
  private final Pipeline p = Jobs.pipeline();

  @Test
  public void sessionsMerge() {
    PCollection<KV<String, Integer>> sessions = p.apply(events("a1 a9 a5 a30 b6")).apply(Window.into(Sessions.withGapDuration(Duration.standardSeconds(5))));
    PAssert.that(describe(sessions.apply(GroupByKey.create()))).containsInAnyOrder("a [1, 5, 9] until 14", "a [30] until 35", "b [6] until 11");
    PAssert.that(sessions.apply(Sum.integersPerKey())).inWindow(window(1, 14)).containsInAnyOrder(KV.of("a", 15));
    Jobs.pass(p);
  }

  @Test
  public void aSideInputIsReadInTheMainElementsWindow() {
    PCollection<KV<String, Integer>> side = p.apply("Side", events("a5 b6 a25")).apply("Twenty", fixed(20));
    PCollectionView<Map<String, Integer>> byKey = side.apply(View.asMap());
    PCollectionView<List<Integer>> all = side.apply(Values.create()).apply(View.asList());
    PCollectionView<Integer> global = p.apply("Global", Create.of(7)).apply(View.asSingleton());
    PCollection<String> read =
        p.apply("Main", events("a1 b12 a21 b22 a41"))
            .apply("Ten", fixed(10))
            .apply(ParDo.of(new Look(byKey, all, global)).withSideInputs(byKey, all, global));
    PAssert.that(read)
        .containsInAnyOrder("1: 5 of [a, b] [5, 6] 7", "12: 6 of [a, b] [5, 6] 7", "21: 25 of [a] [25] 7", "22: null of [a] [25] 7", "41: null of [] [] 7");
    Jobs.pass(p);
  }

  private static final class Look extends DoFn<KV<String, Integer>, String> {
    private final PCollectionView<Map<String, Integer>> byKey;
    private final PCollectionView<List<Integer>> all;
    private final PCollectionView<Integer> global;

    Look(PCollectionView<Map<String, Integer>> byKey, PCollectionView<List<Integer>> all, PCollectionView<Integer> global) {
      this.byKey = byKey;
      this.all = all;
      this.global = global;
    }

    @ProcessElement
    public void process(ProcessContext c) {
      Map<String, Integer> map = c.sideInput(byKey);
      c.output(
          String.format(
              "%d: %d of %s %s %d",
              c.element().getValue(), map.get(c.element().getKey()), sorted(map.keySet()), sorted(c.sideInput(all)), c.sideInput(global)));
    }
  }

  @Test
  public void aTestStreamGivesOnTimeAndLatePanes() {
    TestStream<KV<String, Integer>> script =
        TestStream.create(Steps.EVENT_CODER)
            .addElements(event("a1"), event("a2"))
            .advanceWatermarkTo(second(12))
            .addElements(event("a4"))
            .advanceWatermarkTo(second(30))
            .addElements(event("a8"))
            .advanceWatermarkToInfinity();
    PCollection<KV<String, Integer>> sums =
        p.apply(script)
            .apply(
                Steps.<KV<String, Integer>>fixed(10)
                    .triggering(AfterWatermark.pastEndOfWindow().withLateFirings(AfterPane.elementCountAtLeast(1)))
                    .withAllowedLateness(Duration.standardSeconds(5))
                    .accumulatingFiredPanes())
            .apply(Sum.integersPerKey());
    PAssert.that(sums).inOnTimePane(window(0, 10)).containsInAnyOrder(KV.of("a", 3));
    PAssert.that(sums).inLatePane(window(0, 10)).containsInAnyOrder(KV.of("a", 7));
    Jobs.pass(p);
  }
}
