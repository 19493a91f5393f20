package weir.portable;

import static weir.portable.Steps.describe;
import static weir.portable.Steps.event;
import static weir.portable.Steps.events;
import static weir.portable.Steps.fixed;
import static weir.portable.Steps.second;
import static weir.portable.Steps.window;

import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.state.BagState;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.state.Timer;
import org.apache.beam.sdk.state.TimerSpec;
import org.apache.beam.sdk.state.TimerSpecs;
import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.GroupIntoBatches;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.joda.time.Duration;
import org.junit.Test;

public class ExpirationTest {
  private final Pipeline p = Jobs.pipeline("--maxBundleSize=1");

  @Test
  public void aWindowExpiresOnceAndAfterItsTimers() {
    PCollection<KV<String, Integer>> events = p.apply(events("a1 a2 b3 a11"));
    PCollection<String> windowed = events.apply(fixed(10)).apply("Windowed", ParDo.of(new Trace()));
    PAssert.that(windowed).inWindow(window(0, 10)).containsInAnyOrder("a [element, element, timer, last timer]", "b [element, timer, last timer]");
    PAssert.that(windowed).inWindow(window(10, 20)).containsInAnyOrder("a [element, timer, last timer]");
    PAssert.that(events.apply("Global", ParDo.of(new Trace())))
        .containsInAnyOrder("a [element, element, element, timer, last timer]", "b [element, timer, last timer]");
    Jobs.pass(p);
  }

  /** Notes what happens to a key. One of its timers sets the other, for the very moment at which the window expires. */
  private static final class Trace extends DoFn<KV<String, Integer>, String> {
    @StateId("notes")
    private final StateSpec<BagState<String>> notesSpec = StateSpecs.bag();

    @TimerId("first")
    private final TimerSpec firstSpec = TimerSpecs.timer(TimeDomain.EVENT_TIME);

    @TimerId("last")
    private final TimerSpec lastSpec = TimerSpecs.timer(TimeDomain.EVENT_TIME);

    @ProcessElement
    public void process(BoundedWindow window, @StateId("notes") BagState<String> notes, @TimerId("first") Timer first) {
      notes.add("element");
      first.set(window.maxTimestamp());
    }

    @OnTimer("first")
    public void first(BoundedWindow window, @StateId("notes") BagState<String> notes, @TimerId("last") Timer last) {
      notes.add("timer");
      last.set(window.maxTimestamp());
    }

    @OnTimer("last")
    public void last(@StateId("notes") BagState<String> notes) {
      notes.add("last timer");
    }

    @OnWindowExpiration
    public void expire(@Key String key, @StateId("notes") BagState<String> notes, OutputReceiver<String> out) {
      out.output(key + " [" + String.join(", ", notes.read()) + "]");
    }
  }

  @Test
  public void noProcessingTimeTimerFiresAfterTheExpiration() {
    TestStream<KV<String, Integer>> script =
        TestStream.create(Steps.EVENT_CODER)
            .addElements(event("a1"), event("b11"))
            .advanceWatermarkTo(second(12))
            .advanceProcessingTime(Duration.standardMinutes(2))
            .advanceWatermarkToInfinity();
    PAssert.that(p.apply(script).apply(fixed(10)).apply(ParDo.of(new Remind()))).containsInAnyOrder("a expired", "b reminded", "b expired");
    Jobs.pass(p);
  }

  private static final class Remind extends DoFn<KV<String, Integer>, String> {
    @TimerId("reminder")
    private final TimerSpec reminderSpec = TimerSpecs.timer(TimeDomain.PROCESSING_TIME);

    @ProcessElement
    public void process(@TimerId("reminder") Timer reminder) {
      reminder.offset(Duration.standardMinutes(1)).setRelative();
    }

    @OnTimer("reminder")
    public void remind(@Key String key, OutputReceiver<String> out) {
      out.output(key + " reminded");
    }

    @OnWindowExpiration
    public void expire(@Key String key, OutputReceiver<String> out) {
      out.output(key + " expired");
    }
  }

  @Test
  public void groupIntoBatchesGivesItsLastBatchWhenTheLatenessIsOver() {
    TestStream<KV<String, Integer>> script =
        TestStream.create(Steps.EVENT_CODER)
            .addElements(event("a1"))
            .advanceWatermarkTo(second(12))
            .addElements(event("a2"))
            .advanceWatermarkTo(second(16))
            .addElements(event("a3"), event("a17"))
            .advanceWatermarkToInfinity();
    PCollection<KV<String, Iterable<Integer>>> batches =
        p.apply(script)
            .apply(Steps.<KV<String, Integer>>fixed(10).withAllowedLateness(Duration.standardSeconds(5)).discardingFiredPanes())
            .apply(GroupIntoBatches.ofSize(10));
    PAssert.that(describe(batches)).containsInAnyOrder("a [1, 2] until 10", "a [17] until 20");
    Jobs.pass(p);
  }
}
