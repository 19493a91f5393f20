.PHONY: test test-runners test-stripped test-asgarde test-sinks test-browser test-fluent test-kafka test-release test-python test-java test-flink conformance conformance-python faults faults-short handover lint vet simulate fuzz race race-build example

# Needs only Go.
test:
	go test ./...

# The composer's tests, on each runner.
test-runners:
	go test . --runner=prism
	go test . --runner=weir

# The fluent Apply method, which needs Go 1.27. The go command fetches that toolchain.
test-fluent:
	GOTOOLCHAIN=go1.27.3 go test -v ./test/fluent
	GOTOOLCHAIN=go1.27.3 go vet ./test/fluent

# The composer's tests with a stripped worker in another process.
test-stripped:
	scripts/test-stripped

# Needs Python 3.10 or later.
test-asgarde:
	go test -tags asgarde -count=1 -run Asgarde .

# Failure in the SDK's sinks. A module of its own keeps their dependencies out of Weir's.
test-sinks:
	go test -C test/sinks .

# The status page. Needs Chromium.
test-browser:
	go test -tags browser -count=1 -run Page ./test

# The slots under crashes and reordering, with thousands of seeds. A failure prints its seed.
simulate:
	go test ./internal/engine/sim -run CrashesAndReordering -seeds 10

# The decoders of stored bytes. ARGS may be a time for each, and a pattern.
fuzz:
	scripts/fuzz $(ARGS)

# Needs WEIR_TEST_KAFKA=host:port, as `scripts/kafka start` prints it.
test-kafka:
	go test -tags kafka -count=1 ./test/...
	go test -tags kafka -count=1 ./kafkaio ./dlq ./cmd/weir
	go test -tags kafka -count=1 -v -run 'OnApacheKafka$$' ./examples/orders

# The checkout resumes what the last release stored. On Apache Kafka if WEIR_TEST_KAFKA is set.
test-release:
	go test -tags release -count=1 ./test/release

# Beam's own suite, with one slot and with four.
conformance:
	scripts/conformance

# Beam's Python suite for portable runners, on weir serve.
conformance-python:
	scripts/conformance-python

# Needs WEIR_TEST_KAFKA.
test-python:
	scripts/test-python

# These two need a JDK and Maven.
test-java:
	scripts/test-java

test-flink:
	scripts/test-flink

# Real processes on a three-node Apache Kafka cluster, which needs Java. ARGS may be -seed N or -only REGEXP.
faults:
	go run ./test/faults -mode long $(ARGS)

faults-short:
	go run ./test/faults -mode short -seed 1 $(ARGS)

handover:
	go run ./test/faults -mode handover $(ARGS)

lint:
	scripts/lint
	cd test/sinks && ../../scripts/lint
	scripts/python -m mypy $$(git ls-files '*.py')

vet:
	go vet -tags kafka,asgarde,browser,release ./...
	go vet -C test/sinks .

# The tests in which goroutines meet: several copies, failed commits, stops, sources and splits.
race:
	go test -race ./internal/state
	go test -race -run 'Cop(y|ies)|Commit|Stop|Goroutine|Finaliz|Yields|Partition|OverAStream' ./test

race-build:
	go test -race -c -o /dev/null ./test

example:
	go run ./examples/orders $(ARGS)

include bench/bench.mk
