package policy

const (
	// FirstFetch is the limit of a reader's first fetch in bytes.
	FirstFetch = 64 << 10
	// Kafka sends one batch whatever the limit, so the smallest still makes progress.
	smallestFetch = 256
	largestFetch  = 1 << 20
)

// NextFetch is the limit of a reader's next fetch, given the last limit, the memory that its records took, and what they should take.
//
// Kafka limits a fetch by its compressed bytes, which may take thousands of times that in memory.
func NextFetch(limit, memory, share int) int {
	switch {
	case memory > share:
		limit = max(limit/2, smallestFetch)
	case memory < share/3 && memory >= limit/2: // A poll that is far from the limit says nothing about it.
		limit *= 2
	}
	return min(limit, largestFetch, share*2/3)
}
