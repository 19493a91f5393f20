package weir.portable;

import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.io.range.OffsetRange;
import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Impulse;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.splittabledofn.RestrictionTracker;
import org.junit.Test;

public class SplittableTest {
  private final Pipeline p = Jobs.pipeline();

  @Test
  public void aDoFnResumesWhereItStopped() {
    PAssert.that(p.apply(Create.of(25)).apply(ParDo.of(new CountUp()))).containsInAnyOrder(LongStream.range(0, 25).boxed().toList());
    Jobs.pass(p);
  }

  @Test
  public void theRunnerInterruptsADoFnThatNeverYields() {
    PAssert.that(p.apply(Impulse.create()).apply(ParDo.of(new Unyielding()))).containsInAnyOrder("interrupted", "resumed at the next offset");
    Jobs.pass(p);
  }

  /** Claims offsets until the runner takes the rest, and ends when it gets that back. */
  @DoFn.UnboundedPerElement
  private static final class Unyielding extends DoFn<byte[], String> {
    // A loopback worker is in this process, so this outlasts the split.
    private static final AtomicLong NEXT = new AtomicLong();

    @GetInitialRestriction
    public OffsetRange all() {
      return new OffsetRange(0, 10_000);
    }

    @ProcessElement
    public void process(RestrictionTracker<OffsetRange, Long> tracker, OutputReceiver<String> out) throws InterruptedException {
      long from = tracker.currentRestriction().getFrom();
      if (from > 0) {
        out.output(from == NEXT.get() ? "resumed at the next offset" : "resumed at " + from + ", not " + NEXT);
        tracker.tryClaim(Long.MAX_VALUE);
        return;
      }
      while (tracker.tryClaim(NEXT.get())) {
        NEXT.incrementAndGet();
        Thread.sleep(5);
      }
      if (NEXT.get() > 0) {
        out.output("interrupted");
      }
    }
  }
}
