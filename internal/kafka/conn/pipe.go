package conn

import (
	"os"
	"sync"
)

// pipe is what a file had that can be read only once, such as that of --client-config <(vault ...).
type pipe struct {
	mu   sync.Mutex
	info os.FileInfo
	data []byte
}

var pipes shared[string, *pipe]

// readRepeatably is os.ReadFile that gives every reader of a pipe the same.
func readRepeatably(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil || info.Mode().IsRegular() {
		return os.ReadFile(path)
	}
	p := pipes.get(path, func() *pipe { return new(pipe) })
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.info == nil || !os.SameFile(info, p.info) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		p.info, p.data = info, data
	}
	return p.data, nil
}
