# The linter's version is pinned in scripts/lint.
version: "2"

run:
  tests: true
  build-tags: [kafka, asgarde, browser]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign

  exclusions:
    presets: [std-error-handling]

  settings:
    # Every exported name has a doc comment.
    revive:
      rules: [{ name: exported, arguments: [disable-stuttering-check] }, { name: package-comments }]

    # Who may import what. Tests are exempt: they wire the parts together.
    depguard:
      rules:
        composer:
          files: ["${base-path}/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/apache/beam/sdks/v2, github.com/weirstream/weir/internal/compose/initpos, github.com/weirstream/weir/internal/compose/witness]
        kafkaio:
          files: ["${base-path}/kafkaio/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/apache/beam/sdks/v2
            - github.com/twmb/franz-go
            - github.com/weirstream/weir/internal/compose/initpos
            - github.com/weirstream/weir/internal/kafka/conn
            - github.com/weirstream/weir/internal/kafka/spec
        dlq:
          files: ["${base-path}/dlq/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/apache/beam/sdks/v2
            - github.com/weirstream/weir$
            - github.com/weirstream/weir/kafkaio
            - github.com/weirstream/weir/internal/letters/format
            - github.com/weirstream/weir/internal/kafka/spec
        runner:
          files: ["${base-path}/runner/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/apache/beam/sdks/v2, github.com/weirstream/weir/internal]
        public-api-only:
          files: ["${base-path}/weirtest/**", "${base-path}/examples/**"]
          deny:
            - { pkg: github.com/weirstream/weir/internal, desc: users cannot import it }
        plan:
          files: ["${base-path}/internal/plan/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/apache/beam/sdks/v2/go/pkg/beam/model
            - github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx/v1
            - github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/protox
            - google.golang.org/protobuf
            - github.com/weirstream/weir/internal/model/element
            - github.com/weirstream/weir/internal/kafka/spec
            - github.com/weirstream/weir/internal/model/window
            - github.com/weirstream/weir/internal/wire
        pure:
          files: ["${base-path}/internal/model/watermark/**", "${base-path}/internal/model/window/**", "!$test"]
          list-mode: strict
          # No I/O, goroutines or protos. The time package is for durations, not the clock.
          allow:
            - bytes
            - cmp
            - container
            - encoding/binary
            - errors
            - fmt
            - iter
            - maps
            - math
            - slices
            - sort
            - strconv
            - strings
            - time
            - github.com/weirstream/weir/internal/model/watermark
            - github.com/weirstream/weir/internal/model/window
        engine:
          files: ["${base-path}/internal/engine/**", "!$test"]
          deny:
            - { pkg: github.com/twmb/franz-go, desc: a slot returns its effects and touches no Kafka client }
            - { pkg: github.com/weirstream/weir/internal/app/process, desc: a slot returns its effects and touches no Kafka client }
            - { pkg: google.golang.org/grpc, desc: a bundle.Harness runs bundles }
        sdk:
          files: ["${base-path}/internal/gosdk/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/apache/beam/sdks/v2
            - github.com/weirstream/weir/internal
            - google.golang.org/protobuf
        portable:
          files: ["${base-path}/internal/portable/fnapi/**", "${base-path}/internal/portable/jobserver/**", "${base-path}/internal/portable/artifact/**", "${base-path}/internal/portable/metricinfo/**", "!$test"]
          # The command line imports them, and links Beam's protos but not its SDK.
          list-mode: strict
          allow:
            - $gostd
            - github.com/apache/beam/sdks/v2/go/pkg/beam/model
            - github.com/weirstream/weir/internal
            - google.golang.org/grpc
            - google.golang.org/protobuf
          deny:
            - { pkg: github.com/weirstream/weir/internal/gosdk, desc: it links the Go SDK }
        web:
          files: ["${base-path}/internal/status/web/**", "${base-path}/internal/status/monitor/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/prometheus/client_golang, github.com/weirstream/weir/internal]
          deny:
            - { pkg: net/http/pprof, desc: "it would put profiles on the default mux of users' programs" }
        storage:
          files: ["${base-path}/internal/state/**", "${base-path}/internal/wire/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/cockroachdb/pebble/v2, github.com/tidwall/btree, github.com/weirstream/weir/internal]
        application:
          files: ["${base-path}/internal/app/admin/**", "!$test"]
          # It describes an application without running one, so it needs neither Beam nor a database.
          list-mode: strict
          allow:
            - $gostd
            - github.com/cockroachdb/pebble/v2/vfs
            - github.com/twmb/franz-go
            - github.com/weirstream/weir/internal/kafka/conn
            - github.com/weirstream/weir/internal/kafka/scan
            - github.com/weirstream/weir/internal/model/window
            - github.com/weirstream/weir/internal/wire
        cluster:
          files: ["${base-path}/internal/app/process/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/twmb/franz-go, github.com/weirstream/weir/internal]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
