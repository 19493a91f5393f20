package weir.portable;

import static weir.portable.Steps.events;
import static weir.portable.Steps.fixed;
import static weir.portable.Steps.window;

import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.transforms.Flatten;
import org.apache.beam.sdk.transforms.Max;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionList;
import org.junit.Test;

public class AssertionTest {
  @Test
  public void flattenWindowsAndStateGiveTheRightResult() {
    Pipeline p = Jobs.asAUserWould();
    PCollection<KV<String, Integer>> totals = totals(p);
    PAssert.that(totals).inWindow(window(0, 10)).containsInAnyOrder(KV.of("a", 6), KV.of("b", 4));
    PAssert.that(totals).inWindow(window(10, 20)).containsInAnyOrder(KV.of("a", 23), KV.of("c", 19));
    Jobs.pass(p);
  }

  @Test
  public void aWrongAssertionFailsWithItsMessage() {
    Pipeline p = Jobs.pipeline();
    PAssert.that("the first totals", totals(p)).inWindow(window(0, 10)).containsInAnyOrder(KV.of("a", 7), KV.of("b", 4));
    Jobs.failWith(p, "the first totals", "Expected: iterable with items [<KV{a, 7}>, <KV{b, 4}>]", "KV{a, 6}");
  }

  @Test
  public void aWrongAssertionOnNothingFailsToo() {
    Pipeline p = Jobs.pipeline();
    PAssert.that("the third totals", totals(p)).inWindow(window(20, 30)).containsInAnyOrder(KV.of("a", 1));
    Jobs.failWith(p, "the third totals", "no item matches");
  }

  private static PCollection<KV<String, Integer>> totals(Pipeline p) {
    return PCollectionList.of(p.apply("Left", events("a1 a2 b4 a11")))
        .and(p.apply("Right", events("a3 a12 c19")))
        .apply(Flatten.pCollections())
        .apply(fixed(10))
        .apply(ParDo.of(new RunningTotal()))
        .apply(Max.integersPerKey());
  }
}
