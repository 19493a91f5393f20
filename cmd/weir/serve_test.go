package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"

	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

func TestServePrintsItsAddressAndDescribesItsOptionsInBothSpellings(t *testing.T) {
	f := newFixture(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	printed, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer stdout.Close()
		status <- newApp(stdout, io.Discard).main(ctx, []string{"serve", "--job-port", "0", "--bootstrap-servers", f.addr, "--json"})
	}()
	line, _ := bufio.NewReader(printed).ReadBytes('\n')
	var ready struct {
		Addr string `json:"job_endpoint"`
	}
	f.check(json.Unmarshal(line, &ready))
	conn, err := grpc.NewClient(ready.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	f.check(err)
	defer conn.Close()
	described, err := jobpb.NewJobServiceClient(conn).DescribePipelineOptions(ctx, &jobpb.DescribePipelineOptionsRequest{})
	f.check(err)
	contains(t, described.String(), `"sessionTimeoutMs"`, `"session_timeout_ms"`, `"topicReplicationFactor"`)

	port, onLoopback := strings.CutPrefix(ready.Addr, "127.0.0.1:")
	equal(t, onLoopback, true)
	wantOneLine(t, weir(ctx, "serve", "--job-port", port), exitFailed, "opening the job port")
	wantOneLine(t, weir(ctx, "serve", "--job-port", "0", "--harness-timeout", "-1s"), exitUsage, "negative")
	interrupt()
	equal(t, <-status, 0)
}
