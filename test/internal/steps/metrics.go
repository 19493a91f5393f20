package steps

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func init() { Declare(Measure) }

// Measure passes ints on, and updates a metric of each kind in the namespace "shop".
func Measure(ctx context.Context, n int) int {
	beam.NewCounter("shop", "seen").Inc(ctx, 1)
	beam.NewCounter("shop", "owed").Dec(ctx, int64(n))
	beam.NewDistribution("shop", "sizes").Update(ctx, int64(n)+5)
	beam.NewGauge("shop", "level").Set(ctx, 42)
	return n
}
