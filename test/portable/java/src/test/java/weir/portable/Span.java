package weir.portable;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Objects;
import org.apache.beam.sdk.coders.AtomicCoder;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.util.VarInt;
import org.joda.time.Instant;

/** A window of a type that the runner does not know, from one second up to another. */
final class Span extends BoundedWindow {
  static final Coder<Span> CODER = new SpanCoder();

  final int start;
  final int end;

  Span(int start, int end) {
    this.start = start;
    this.end = end;
  }

  @Override
  public Instant maxTimestamp() {
    return Instant.ofEpochMilli(end * 1000L - 1);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Span span && span.start == start && span.end == end;
  }

  @Override
  public int hashCode() {
    return Objects.hash(start, end);
  }

  private static final class SpanCoder extends AtomicCoder<Span> {
    @Override
    public void encode(Span span, OutputStream out) throws IOException {
      VarInt.encode(span.start, out);
      VarInt.encode(span.end, out);
    }

    @Override
    public Span decode(InputStream in) throws IOException {
      return new Span(VarInt.decodeInt(in), VarInt.decodeInt(in));
    }
  }
}
