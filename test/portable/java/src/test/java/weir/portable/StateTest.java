package weir.portable;

import static weir.portable.Steps.events;
import static weir.portable.Steps.fixed;
import static weir.portable.Steps.second;
import static weir.portable.Steps.sorted;

import java.util.ArrayList;
import java.util.List;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.coders.BooleanCoder;
import org.apache.beam.sdk.coders.VarIntCoder;
import org.apache.beam.sdk.state.BagState;
import org.apache.beam.sdk.state.CombiningState;
import org.apache.beam.sdk.state.MapState;
import org.apache.beam.sdk.state.MultimapState;
import org.apache.beam.sdk.state.OrderedListState;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.state.Timer;
import org.apache.beam.sdk.state.TimerSpec;
import org.apache.beam.sdk.state.TimerSpecs;
import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.TimestampedValue;
import org.joda.time.Duration;
import org.junit.Test;

public class StateTest {
  @Test
  public void everyKindOfStateOutlastsItsBundle() {
    // Without its cache, the harness must read back from the runner all that it wrote.
    for (String cache : List.of("--maxCacheMemoryUsageMb=0", "--maxCacheMemoryUsageMb=100")) {
      Pipeline p = Jobs.pipeline("--maxBundleSize=1", cache);
      PAssert.that(p.apply(events("a3 a1 a8 a4 b2 a13")).apply(fixed(10)).apply(ParDo.of(new Collect())))
          .containsInAnyOrder(
              "a: sum 16, bag [1, 3, 4, 8], map [1=1, 3=9, 8=64], odd [1, 3] of [false, true], list [1, 8]",
              "b: sum 2, bag [2], map [2=4], odd [] of [false], list []",
              "a: sum 13, bag [13], map [13=169], odd [13] of [true], list [13]");
      Jobs.pass(p);
    }
  }

  /** Stores events, removes some in one timer, and describes the rest in another. */
  private static final class Collect extends DoFn<KV<String, Integer>, String> {
    @StateId("sum")
    private final StateSpec<CombiningState<Integer, int[], Integer>> sumSpec = StateSpecs.combining(Sum.ofIntegers());

    @StateId("bag")
    private final StateSpec<BagState<Integer>> bagSpec = StateSpecs.bag();

    @StateId("map")
    private final StateSpec<MapState<Integer, Integer>> mapSpec = StateSpecs.map();

    @StateId("multimap")
    private final StateSpec<MultimapState<Boolean, Integer>> multimapSpec = StateSpecs.multimap(BooleanCoder.of(), VarIntCoder.of());

    @StateId("list")
    private final StateSpec<OrderedListState<Integer>> listSpec = StateSpecs.orderedList(VarIntCoder.of());

    @TimerId("prune")
    private final TimerSpec pruneSpec = TimerSpecs.timer(TimeDomain.EVENT_TIME);

    @TimerId("report")
    private final TimerSpec reportSpec = TimerSpecs.timer(TimeDomain.EVENT_TIME);

    @ProcessElement
    public void process(
        @Element KV<String, Integer> event,
        BoundedWindow window,
        @StateId("sum") CombiningState<Integer, int[], Integer> sum,
        @StateId("bag") BagState<Integer> bag,
        @StateId("map") MapState<Integer, Integer> map,
        @StateId("multimap") MultimapState<Boolean, Integer> multimap,
        @StateId("list") OrderedListState<Integer> list,
        @TimerId("prune") Timer prune,
        @TimerId("report") Timer report) {
      int n = event.getValue();
      sum.add(n);
      bag.add(n);
      map.put(n, n * n);
      multimap.put(n % 2 == 1, n);
      list.add(TimestampedValue.of(n, second(n)));
      report.set(window.maxTimestamp());
      prune.set(window.maxTimestamp().minus(Duration.millis(1)));
    }

    @OnTimer("prune")
    public void prune(@StateId("map") MapState<Integer, Integer> map, @StateId("list") OrderedListState<Integer> list) {
      map.remove(4);
      list.clearRange(second(2), second(8));
    }

    @OnTimer("report")
    public void report(
        @Key String key,
        @StateId("sum") CombiningState<Integer, int[], Integer> sum,
        @StateId("bag") BagState<Integer> bag,
        @StateId("map") MapState<Integer, Integer> map,
        @StateId("multimap") MultimapState<Boolean, Integer> multimap,
        @StateId("list") OrderedListState<Integer> list,
        OutputReceiver<String> out) {
      List<String> entries = new ArrayList<>();
      map.entries().read().forEach(e -> entries.add(e.getKey() + "=" + e.getValue()));
      List<Integer> inOrder = new ArrayList<>();
      list.read().forEach(item -> inOrder.add(item.getValue()));
      out.output(
          String.format(
              "%s: sum %d, bag %s, map %s, odd %s of %s, list %s",
              key, sum.read(), sorted(bag.read()), sorted(entries), sorted(multimap.get(true).read()), sorted(multimap.keys().read()), inOrder));
    }
  }
}
