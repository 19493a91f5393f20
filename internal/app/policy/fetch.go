package policy

const (
	// FirstFetch is the limit of a reader's first fetch in bytes, and the least of any.
	FirstFetch   = 64 << 10
	largestFetch = 1 << 20
	pollMemory   = 2 << 20
)

// NextFetch is the limit of a reader's next fetch, given the last limit and the memory that its records took.
//
// Kafka limits a fetch by its compressed bytes, which may take a hundred times that in memory.
func NextFetch(limit, memory int) int {
	switch {
	case memory > pollMemory:
		return max(limit/2, FirstFetch)
	case memory < pollMemory/3 && memory >= limit/2: // A poll that is far from the limit says nothing about it.
		return min(limit*2, largestFetch)
	}
	return limit
}
