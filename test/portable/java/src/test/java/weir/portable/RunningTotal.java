package weir.portable;

import java.util.Objects;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.ValueState;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.values.KV;

/** Gives the sum so far of each key and window. */
final class RunningTotal extends DoFn<KV<String, Integer>, KV<String, Integer>> {
  @StateId("total")
  private final StateSpec<ValueState<Integer>> totalSpec = StateSpecs.value();

  @ProcessElement
  public void process(@Element KV<String, Integer> event, @StateId("total") ValueState<Integer> total, OutputReceiver<KV<String, Integer>> out) {
    total.write(Objects.requireNonNullElse(total.read(), 0) + event.getValue());
    out.output(KV.of(event.getKey(), total.read()));
  }
}
