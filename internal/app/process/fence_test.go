package process

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/conn"
)

func offsetsOf(req *kmsg.TxnOffsetCommitRequest) (all []string) {
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			metadata := "none"
			if p.Metadata != nil {
				metadata = *p.Metadata
			}
			all = append(all, fmt.Sprintf("%s/%d@%d %s", t.Topic, p.Partition, p.Offset, metadata))
		}
	}
	return all
}

func TestTwoReadsOfAPartitionCommitTheSlowerOffset(t *testing.T) {
	req, orders := kmsg.NewPtrTxnOffsetCommitRequest(), conn.Topic{Name: "orders"}
	addOffset(req, orders, 0, 50, "m")
	addOffset(req, orders, 1, 7, "m")
	addOffset(req, orders, 0, 20, "m")
	addOffset(req, orders, 0, 90, "m")
	if got, want := offsetsOf(req), []string{"orders/0@20 m", "orders/1@7 m"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestReportsShrinkInTwoStepsAndKeepTheOffsets(t *testing.T) {
	req, brief := kmsg.NewPtrTxnOffsetCommitRequest(), briefReport(3)
	addOffset(req, conn.Topic{Name: "shuffle"}, 3, 11, "a long report")
	addOffset(req, conn.Topic{Name: "orders"}, 0, 22, brief)
	for _, want := range [][]string{{"shuffle/3@11 " + brief, "orders/0@22 " + brief}, {"shuffle/3@11 none", "orders/0@22 none"}} {
		if !shrinkReports(req, "shuffle") || !slices.Equal(offsetsOf(req), want) {
			t.Fatalf("got %q, want %q", offsetsOf(req), want)
		}
	}
	if shrinkReports(req, "shuffle") {
		t.Error("a request without metadata claims to have shrunk, so the commit would be retried for ever")
	}
}
