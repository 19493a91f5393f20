package registry

// mostCached is Confluent's default too.
const mostCached = 1000

// Cache is a map that drops an arbitrary entry when it is full. It has no lock.
type Cache[K comparable, V any] map[K]V

// Put stores a value.
func (c Cache[K, V]) Put(key K, value V) {
	if _, has := c[key]; !has && len(c) >= mostCached {
		for other := range c {
			delete(c, other)
			break
		}
	}
	c[key] = value
}
