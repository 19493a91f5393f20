.PHONY: test test-runners test-fluent test-kafka lint vet race example

# Needs only Go.
test:
	go test ./...

# The composer's tests, on each runner.
test-runners:
	go test . --runner=prism
	go test . --runner=weir

# The fluent Apply method, which needs Go 1.27. The go command fetches that toolchain.
test-fluent:
	GOTOOLCHAIN=go1.27.3 go test -v -run '^TestFluent' .

# Needs WEIR_TEST_KAFKA=host:port, as `scripts/kafka start` prints it.
test-kafka:
	go test -tags kafka -count=1 ./test/...
	go test -tags kafka -count=1 -v -run '^TestOnApacheKafka$$' ./examples/orders

lint:
	scripts/lint

vet:
	go vet -tags kafka ./...

race:
	go test -race ./internal/... ./runner/...

example:
	go run ./examples/orders $(ARGS)
