package weir.portable;

import org.apache.beam.sdk.io.range.OffsetRange;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.splittabledofn.RestrictionTracker;

/** Gives the numbers below its element, and hands the rest back to the runner after every third. */
@DoFn.BoundedPerElement
final class CountUp extends DoFn<Integer, Long> {
  @GetInitialRestriction
  public OffsetRange all(@Element Integer limit) {
    return new OffsetRange(0, limit);
  }

  @SplitRestriction
  public void split(@Restriction OffsetRange range, OutputReceiver<OffsetRange> out) {
    range.split(10, 1).forEach(out::output);
  }

  @ProcessElement
  public ProcessContinuation process(RestrictionTracker<OffsetRange, Long> tracker, OutputReceiver<Long> out) {
    long from = tracker.currentRestriction().getFrom();
    for (long n = from; n < from + 3; n++) {
      if (!tracker.tryClaim(n)) {
        return ProcessContinuation.stop();
      }
      out.output(n);
    }
    return ProcessContinuation.resume();
  }
}
