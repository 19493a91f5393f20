package fnapi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"

	"github.com/weirstream/weir/internal/plan"
)

// Environments says how to start a worker for each environment id of a plan.
type Environments map[string]*launcher

// launcher starts the workers of environments that differ at most in their hints.
type launcher struct {
	id          string
	environment *pipepb.Environment
	// One of these is set.
	pool    *pipepb.ExternalPayload
	process *pipepb.ProcessPayload
}

const alternatives = "use the LOOPBACK environment, an EXTERNAL worker pool on this machine, or PROCESS with `weir serve --allow-process-environment`"

// CheckEnvironments refuses a plan that has a stage for which no worker can be started.
func CheckEnvironments(p *plan.Plan, allowProcess bool) (Environments, error) {
	all := Environments{}
	for _, id := range slices.Sorted(maps.Keys(p.Environments)) {
		environment := p.Environments[id]
		l := &launcher{id: id, environment: environment}
		if err := l.choose(environment, allowProcess); err != nil {
			return nil, err
		}
		for _, other := range all {
			if proto.Equal(other.pool, l.pool) && proto.Equal(other.process, l.process) &&
				slices.EqualFunc(other.environment.GetDependencies(), environment.GetDependencies(), sameArtifact) {
				l = other
			}
		}
		all[id] = l
	}
	return all, nil
}

func sameArtifact(a, b *pipepb.ArtifactInformation) bool { return proto.Equal(a, b) }

// Dependencies returns the artifacts that workers need, by environment id.
func (e Environments) Dependencies() map[string][]*pipepb.ArtifactInformation {
	needed := map[string][]*pipepb.ArtifactInformation{}
	for _, l := range e {
		needed[l.id] = l.environment.GetDependencies()
	}
	return needed
}

func (l *launcher) choose(environment *pipepb.Environment, allowProcess bool) error {
	if environment.GetUrn() != "beam:env:anyof:v1" {
		return l.take(environment, allowProcess)
	}
	var choices pipepb.AnyOfEnvironmentPayload
	if err := proto.Unmarshal(environment.GetPayload(), &choices); err != nil {
		return fmt.Errorf("reading the environment %q: %w", l.id, err)
	}
	var refusal error
	for _, choice := range choices.GetEnvironments() {
		err := l.take(choice, allowProcess)
		if err == nil {
			return nil
		}
		refusal = cmp.Or(refusal, err)
	}
	return cmp.Or(refusal, fmt.Errorf("the environment %q offers no choice; %s", l.id, alternatives))
}

func (l *launcher) take(environment *pipepb.Environment, allowProcess bool) error {
	switch urn := environment.GetUrn(); urn {
	case "beam:env:external:v1":
		pool := &pipepb.ExternalPayload{}
		if err := proto.Unmarshal(environment.GetPayload(), pool); err != nil {
			return fmt.Errorf("reading the external environment: %w", err)
		}
		if url := pool.GetEndpoint().GetUrl(); !isLoopback(url) {
			return fmt.Errorf("the worker pool %q must be localhost:port or a loopback address, because its workers can reach the job server only on loopback", url)
		}
		l.pool = pool
	case "beam:env:process:v1":
		if !allowProcess {
			return errors.New("the PROCESS environment runs the client's command on this machine; start `weir serve` with --allow-process-environment, or use LOOPBACK or EXTERNAL")
		}
		process := &pipepb.ProcessPayload{}
		if err := proto.Unmarshal(environment.GetPayload(), process); err != nil {
			return fmt.Errorf("reading the process environment: %w", err)
		}
		if process.GetCommand() == "" {
			return errors.New("the PROCESS environment names no command")
		}
		l.process = process
	case "beam:env:docker:v1":
		return errors.New("the pipeline asks for a Docker environment, which is the SDKs' default, and Weir starts no containers; " + alternatives)
	default:
		return fmt.Errorf("the environment %q is not supported; %s", urn, alternatives)
	}
	return nil
}

func isLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	return err == nil && (host == "localhost" || net.ParseIP(host).IsLoopback())
}
