package embedded_test

import (
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/embedded"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAPartitionWhoseRecordsWereAllDeletedKeepsItsOffsetsOverRestarts(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "[data]")
	// live runs a broker that must start with the given offsets, writes some records, and then perhaps deletes all.
	live := func(start, end, writes int64, deleteAll bool) {
		t.Helper()
		broker, err := embedded.Start(dir, 0)
		must(t, err)
		defer broker.Close()
		client, err := kgo.NewClient(kgo.SeedBrokers(broker.Addr()), kgo.DefaultProduceTopic("t"))
		must(t, err)
		defer client.Close()
		admin := kadm.NewClient(client)
		if end == 0 {
			_, err := admin.CreateTopic(t.Context(), 1, 1, nil, "t")
			must(t, err)
		}
		starts, err := admin.ListStartOffsets(t.Context(), "t")
		must(t, err)
		ends, err := admin.ListCommittedOffsets(t.Context(), "t")
		must(t, err)
		if got := [2]int64{starts["t"][0].Offset, ends["t"][0].Offset}; got != [2]int64{start, end} {
			t.Fatalf("the partition has the offsets %d, want [%d %d]", got, start, end)
		}
		for i := range writes {
			r, err := client.ProduceSync(t.Context(), kgo.StringRecord("v")).First()
			must(t, err)
			if r.Offset != end+i {
				t.Fatalf("a record got the offset %d, want %d", r.Offset, end+i)
			}
		}
		if deleteAll {
			_, err := admin.DeleteRecords(t.Context(), kadm.Offsets{"t": {0: {At: end + writes}}})
			must(t, err)
		}
	}
	live(0, 0, 3, true)
	live(3, 3, 0, false)
	live(3, 3, 2, false)
	live(3, 5, 1, true)
	live(6, 6, 1, true)
	live(7, 7, 0, false)
}
