package weir.portable;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.transforms.windowing.WindowFn;
import org.apache.beam.sdk.transforms.windowing.WindowMappingFn;

/** Windows that merge for as long as every second has an element. */
final class Streaks extends WindowFn<Object, Span> {
  @Override
  public Collection<Span> assignWindows(AssignContext c) {
    int second = (int) (c.timestamp().getMillis() / 1000);
    return List.of(new Span(second, second + 1));
  }

  @Override
  public void mergeWindows(MergeContext c) throws Exception {
    List<List<Span>> streaks = new ArrayList<>();
    int end = Integer.MIN_VALUE;
    for (Span span : c.windows().stream().sorted(Comparator.comparingInt(s -> s.start)).toList()) {
      if (span.start > end) {
        streaks.add(new ArrayList<>());
      }
      streaks.get(streaks.size() - 1).add(span);
      end = Math.max(end, span.end);
    }
    for (List<Span> parts : streaks) {
      if (parts.size() > 1) {
        c.merge(parts, new Span(parts.get(0).start, parts.stream().mapToInt(s -> s.end).max().orElseThrow()));
      }
    }
  }

  @Override
  public Coder<Span> windowCoder() {
    return Span.CODER;
  }

  @Override
  public WindowMappingFn<Span> getDefaultWindowMappingFn() {
    throw new UnsupportedOperationException("a side input cannot be in windows that merge");
  }

  @Override
  @SuppressWarnings("deprecation") // It is abstract all the same.
  public boolean isCompatible(WindowFn<?, ?> other) {
    return other instanceof Streaks;
  }
}
