package weir.portable;

import java.util.Collection;
import java.util.List;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.NonMergingWindowFn;
import org.apache.beam.sdk.transforms.windowing.WindowFn;
import org.apache.beam.sdk.transforms.windowing.WindowMappingFn;
import org.joda.time.Instant;

/** Windows of ten seconds, as spans. */
final class Decades extends NonMergingWindowFn<Object, Span> {
  private final Coder<Span> coder;

  Decades(Coder<Span> coder) {
    this.coder = coder;
  }

  private static Span around(Instant time) {
    int start = (int) (time.getMillis() / 10_000) * 10;
    return new Span(start, start + 10);
  }

  @Override
  public Collection<Span> assignWindows(AssignContext c) {
    return List.of(around(c.timestamp()));
  }

  @Override
  public Coder<Span> windowCoder() {
    return coder;
  }

  @Override
  public WindowMappingFn<Span> getDefaultWindowMappingFn() {
    return new WindowMappingFn<>() {
      @Override
      public Span getSideInputWindow(BoundedWindow main) {
        return around(main.maxTimestamp());
      }
    };
  }

  @Override
  @SuppressWarnings("deprecation") // It is abstract all the same.
  public boolean isCompatible(WindowFn<?, ?> other) {
    return other instanceof Decades;
  }
}
