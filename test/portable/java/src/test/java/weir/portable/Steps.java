package weir.portable;

import java.util.Arrays;
import java.util.List;
import java.util.stream.StreamSupport;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.coders.VarIntCoder;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.TimestampedValue;
import org.joda.time.Duration;
import org.joda.time.Instant;

/** The inputs and steps that the tests share. An event is a key and a number, which is also its time in seconds. */
final class Steps {
  static final KvCoder<String, Integer> EVENT_CODER = KvCoder.of(StringUtf8Coder.of(), VarIntCoder.of());

  private Steps() {}

  static Instant second(int n) {
    return Instant.ofEpochSecond(n);
  }

  static IntervalWindow window(int start, int end) {
    return new IntervalWindow(second(start), second(end));
  }

  static <T> Window<T> fixed(int seconds) {
    return Window.into(FixedWindows.of(Duration.standardSeconds(seconds)));
  }

  /** Reads an event such as "a12". */
  static TimestampedValue<KV<String, Integer>> event(String text) {
    int n = Integer.parseInt(text.substring(1));
    return TimestampedValue.of(KV.of(text.substring(0, 1), n), second(n));
  }

  static Create.TimestampedValues<KV<String, Integer>> events(String texts) {
    return Create.timestamped(Arrays.stream(texts.split(" ")).map(Steps::event).toList()).withCoder(EVENT_CODER);
  }

  static <T extends Comparable<T>> List<T> sorted(Iterable<T> values) {
    return StreamSupport.stream(values.spliterator(), false).sorted().toList();
  }

  /** Describes each group as in "a [1, 2] until 10", with the end of its window. */
  static PCollection<String> describe(PCollection<KV<String, Iterable<Integer>>> groups) {
    return groups.apply("Describe " + groups.getName(), ParDo.of(new Describe()));
  }

  private static final class Describe extends DoFn<KV<String, Iterable<Integer>>, String> {
    @ProcessElement
    public void process(@Element KV<String, Iterable<Integer>> group, BoundedWindow window, OutputReceiver<String> out) {
      out.output(group.getKey() + " " + sorted(group.getValue()) + " until " + (window.maxTimestamp().getMillis() + 1) / 1000);
    }
  }
}
