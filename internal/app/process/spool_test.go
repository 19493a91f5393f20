package process

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/spec"
)

func TestASpoolKeepsNullsAndUsersRecords(t *testing.T) {
	s := &spool{dir: t.TempDir()}
	s.add("state", 2, "key", []byte("two "), []byte("parts"))
	s.add("state", 2, "deleted")
	s.addEncoded("out", 5, (&spec.Record{Key: []byte{}, Timestamp: 1234, Headers: []spec.Header{{Key: "h", Value: []byte("v")}}}).Append(nil))
	var got []*kgo.Record
	if err := s.each(func(r *kgo.Record) { got = append(got, r) }); err != nil || len(got) != 3 {
		t.Fatalf("got %d records and the error %v", len(got), err)
	}
	if r := got[0]; r.Topic != "state" || r.Partition != 2 || string(r.Key) != "key" || string(r.Value) != "two parts" {
		t.Errorf("the change is %+v", r)
	}
	if r := got[1]; string(r.Key) != "deleted" || r.Value != nil {
		t.Errorf("the tombstone is %+v", r)
	}
	if r := got[2]; r.Topic != "out" || r.Partition != 5 || r.Key == nil || r.Value != nil || r.Timestamp.UnixMilli() != 1234 || len(r.Headers) != 1 {
		t.Errorf("the user's record is %+v", r)
	}
}

// valueOf is a record of its own size and content, every seventh larger than a block.
func valueOf(i int) []byte {
	if i%7 == 0 {
		return bytes.Repeat([]byte{byte(i)}, blockSize+i)
	}
	return bytes.Repeat([]byte{byte(i)}, 50_000+i)
}

func TestALargeEpochWaitsOnDiskAndKeepsItsOrder(t *testing.T) {
	const count = 250
	s := &spool{dir: t.TempDir()}
	for i := range count {
		s.add("shuffle", i, "", valueOf(i))
	}
	if files, _ := os.ReadDir(s.dir); len(files) != 1 || !s.large() || s.memory > spoolMemory+2*blockSize {
		t.Errorf("there are %d files and %d bytes in memory", len(files), s.memory)
	}
	next := 0
	err := s.each(func(r *kgo.Record) {
		if int(r.Partition) != next || !bytes.Equal(r.Value, valueOf(next)) {
			t.Fatalf("record %d came back for partition %d, with %d bytes", next, r.Partition, len(r.Value))
		}
		next++
	})
	if err != nil || next != count {
		t.Errorf("%d records came back, and the error %v", next, err)
	}
	err = s.close()
	if files, _ := os.ReadDir(s.dir); err != nil || len(files) != 0 {
		t.Errorf("closing left %d files, and the error %v", len(files), err)
	}
}

func TestAnEpochThatCannotBeKeptIsAnError(t *testing.T) {
	s := &spool{dir: filepath.Join(t.TempDir(), "missing")}
	for i := range 250 {
		s.add("shuffle", 0, "", valueOf(i))
	}
	if err := s.Err(); err == nil || !strings.Contains(err.Error(), "missing") {
		t.Errorf("got the error %v", err)
	}
}

func TestALargeRecordGoesStraightToDisk(t *testing.T) {
	s := &spool{dir: t.TempDir(), limit: 1 << 20}
	defer s.close()
	large := valueOf(7)
	s.add("shuffle", 0, "", []byte("before"))
	s.add("state", 0, "key", large, large, large)
	if s.memory > 0 || !s.large() {
		t.Errorf("%d bytes are in memory", s.memory)
	}
	s.add("shuffle", 0, "", []byte("after"))
	var got []string
	err := s.each(func(r *kgo.Record) { got = append(got, string(r.Key)+string(r.Value)) })
	if want := []string{"before", "key" + strings.Repeat(string(large), 3), "after"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %.10q and the error %v", got, err)
	}
}
