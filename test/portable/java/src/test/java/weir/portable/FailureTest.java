package weir.portable;

import java.util.List;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Impulse;
import org.apache.beam.sdk.transforms.ParDo;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

@RunWith(Parameterized.class)
public class FailureTest {
  @Parameterized.Parameter public String method;

  @Parameterized.Parameters(name = "{0}")
  public static List<String> methods() {
    return List.of("Setup", "StartBundle", "ProcessElement", "FinishBundle");
  }

  @Test
  public void anExceptionReachesTheSubmitter() {
    Pipeline p = Jobs.pipeline();
    p.apply(Impulse.create()).apply("Brew", ParDo.of(new Throw(method)));
    Jobs.failWith(p, "weir: step \"Brew", "IllegalStateException: out of tea in " + method);
  }

  private static final class Throw extends DoFn<byte[], Void> {
    private final String method;

    Throw(String method) {
      this.method = method;
    }

    private void reach(String here) {
      if (here.equals(method)) {
        throw new IllegalStateException("out of tea in " + here);
      }
    }

    @Setup
    public void setup() {
      reach("Setup");
    }

    @StartBundle
    public void start() {
      reach("StartBundle");
    }

    @ProcessElement
    public void process() {
      reach("ProcessElement");
    }

    @FinishBundle
    public void finish() {
      reach("FinishBundle");
    }
  }
}
