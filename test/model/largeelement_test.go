package model

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() {
	steps.Declare(underLongKey, keyEnding, blobOf, checksum, checksumGroup, checksumSide, lookUpLongKey)
}

func longKey(size int, ending string) string { return strings.Repeat("k", size) + ending }

func underLongKey(size int, emit func(string, int)) {
	emit(longKey(size, "a"), 1)
	emit(longKey(size, "b"), 2)
	emit(longKey(size, "a"), 4)
}

func keyEnding(key string, sum int) (string, int) {
	return fmt.Sprint(len(key)-1, key[len(key)-1:]), sum
}

func lookUpLongKey(size int, side func(string) func(*int) bool) (int, string) {
	return size, steps.SortedText(side(longKey(size, "a")))
}

func TestLongKeysThatDifferOnlyAtTheEndStayApart(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		// With its length and ending, the first is the longest key that is stored as it is.
		sizes := []int{509, 510, 3 << 20}
		var sums, found []string
		for _, size := range sizes {
			sums = append(sums, fmt.Sprint(size, "a: 5"), fmt.Sprint(size, "b: 2"))
			found = append(found, fmt.Sprint(size, ": [1 4]"))
		}
		in := beam.CreateList(j.S, sizes)
		pairs := beam.ParDo(j.S, underLongKey, in)
		j.ExpectAll(beam.ParDo(j.S, keyEnding, beam.ParDo(j.S, steps.SumGroup, beam.GroupByKey(j.S, pairs))), sums)
		j.ExpectAll(beam.ParDo(j.S, lookUpLongKey, in, beam.SideInput{Input: pairs}), found)
		j.Run()
	})
}

// blobOf returns bytes that do not compress.
func blobOf(size int) []byte {
	blob := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(blob)
	return blob
}

func checksum(blob []byte) string { return fmt.Sprintf("%d/%x", len(blob), crc32.ChecksumIEEE(blob)) }

func checksumGroup(_ int, blobs func(*[]byte) bool, emit func(string)) {
	for blob := []byte(nil); blobs(&blob); {
		emit(checksum(blob))
	}
}

func checksumSide(_ []byte, blobs func(*[]byte) bool, emit func(string)) {
	checksumGroup(0, blobs, emit)
}

func TestElementsLargerThanAKafkaRecordArriveWhole(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		sizes := []int{0, 256<<10 - 16, 512 << 10, 5<<20 + 1}
		var want []string
		for _, size := range sizes {
			want = append(want, checksum(blobOf(size)))
		}
		blobs := beam.Reshuffle(j.S, beam.ParDo(j.S, blobOf, beam.CreateList(j.S, sizes)))
		j.ExpectAll(beam.ParDo(j.S, checksum, blobs), want)
		j.ExpectAll(beam.ParDo(j.S, checksumGroup, beam.GroupByKey(j.S, beam.AddFixedKey(j.S, blobs))), want)
		j.ExpectAll(beam.ParDo(j.S, checksumSide, beam.Impulse(j.S), beam.SideInput{Input: blobs}), want)
		j.Run()
	})
}

func TestAnElementOverTheLimitFailsItsStep(t *testing.T) {
	j := harness.NewJob(t, 1)
	beam.Reshuffle(j.S, beam.ParDo(j.S.Scope("Inflate"), &steps.Padding{Size: 66 << 20}, steps.Numbers(j.S, 1)))
	j.Opts.MaxBundleSize = 1 // The bundle then runs while its inbox record is being read.
	j.Fails(`weir: step "Inflate/`, "the limit is 65 MiB")
}
