package steps

import "context"

func init() { Declare(WeighMemory{}, Padding{}) }

// ManyInts is a number of ints whose thirds are each too many to be passed in line, and are read from the store.
const ManyInts = 90_000

// Padding turns each int into that many bytes under one key.
type Padding struct{ Size int }

// ProcessElement emits Size zeros under the key 0.
func (f *Padding) ProcessElement(int) (int, []byte) { return 0, make([]byte, f.Size) }

// WeighMemory emits the total size of a group, and lets a test look at the heap while the group is being read.
type WeighMemory struct{ Hook Hook }

// ProcessElement shows the hook the total so far after each value.
func (f *WeighMemory) ProcessElement(ctx context.Context, _ int, values func(*[]byte) bool) int {
	total := 0
	for v := []byte(nil); values(&v); {
		total += len(v)
		f.Hook.Call(ctx, total)
	}
	return total
}
