package weir.portable;

import java.util.List;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Max;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Redistribute;
import org.apache.beam.sdk.values.PCollection;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class OptionsTest {
  @Rule public final TemporaryFolder state = new TemporaryFolder();

  @Test
  public void theRunnerTakesItsOptionsInJavasSpelling() {
    Pipeline p =
        Jobs.pipeline(
            "--applicationId=java-options",
            "--internalParallelism=2",
            "--topicReplicationFactor=1",
            "--maxBundleSize=3",
            "--maxBundleTimeMs=50",
            "--sessionTimeoutMs=6000",
            "--sdkWorkerParallelism=2",
            "--stateDir=" + state.getRoot());
    PCollection<Integer> places = p.apply(GenerateSequence.from(0).to(200)).apply(Redistribute.arbitrarily()).apply(ParDo.of(new PlaceInBundle()));
    PAssert.thatSingleton(places.apply(Max.integersGlobally())).isEqualTo(3);
    Jobs.pass(p);
  }

  private static final class PlaceInBundle extends DoFn<Long, Integer> {
    private int place;

    @StartBundle
    public void start() {
      place = 0;
    }

    @ProcessElement
    public void process(OutputReceiver<Integer> out) {
      out.output(++place);
    }
  }

  @Test
  public void aValueOutOfRangeIsRefusedByItsName() {
    for (String name : List.of("internalParallelism", "topicReplicationFactor", "maxBundleSize", "maxBundleTimeMs", "sessionTimeoutMs")) {
      refused("--" + name + "=-1", "the option " + name + " must be a whole number");
    }
    refused("--applicationId=no spaces", "no spaces");
  }

  @Test
  public void dockerIsRefusedWithTheAlternatives() {
    refused("--defaultEnvironmentType=DOCKER", "use the LOOPBACK environment");
  }

  private static void refused(String flag, String text) {
    Pipeline p = Jobs.pipeline(flag);
    p.apply(Create.of(1));
    Jobs.failWith(p, text);
  }
}
