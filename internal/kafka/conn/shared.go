package conn

import "sync"

// shared keeps one value for each key as long as the process lives. It is for what all clients have in
// common, although they are made in many places, and on a worker from a DoFn's fields alone.
type shared[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (s *shared[K, V]) get(key K, create func() V) V {
	s.mu.Lock()
	defer s.mu.Unlock()
	value, ok := s.values[key]
	if !ok {
		if s.values == nil {
			s.values = map[K]V{}
		}
		value = create()
		s.values[key] = value
	}
	return value
}
