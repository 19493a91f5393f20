package launch

import (
	"errors"
	"fmt"
	"os"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/app/config"
	"github.com/weirstream/weir/internal/app/policy"
	"github.com/weirstream/weir/internal/state"
)

func openStateDir(opts config.Options) (*state.Disk, error) {
	memory := policy.Memory(opts.MemoryBudget).Divide(1, 1).Store
	if opts.StateDir != "" {
		disk, err := state.OpenDiskWithin(memory, admin.StateDir(opts.StateDir, opts.ApplicationID), opts.Logger)
		if errors.Is(err, state.ErrInUse) {
			err = fmt.Errorf("%w; give each process its own --weir_state_dir, and each job of a job server its own stateDir", err)
		}
		return disk, err
	}
	for n := 0; ; n++ {
		disk, err := state.OpenDiskWithin(memory, admin.DefaultStateDir(opts.ApplicationID, n), opts.Logger)
		if !errors.Is(err, state.ErrInUse) || n == config.MaxParallelism {
			return disk, err
		}
	}
}

// temporaryDir makes a directory for one run, under parent if there is one.
func temporaryDir(parent string) (string, error) {
	if parent != "" {
		if err := os.MkdirAll(parent, 0o700); err != nil {
			return "", fmt.Errorf("state directory: %w", err)
		}
	}
	dir, err := os.MkdirTemp(parent, "weir-")
	if err != nil {
		return "", fmt.Errorf("state directory: %w", err)
	}
	return dir, nil
}
