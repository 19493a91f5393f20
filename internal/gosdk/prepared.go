package gosdk

// prepared is a queue of encodings, back to back in one buffer.
type prepared struct {
	data []byte
	// bounds has where the first starts, and then where each ends. The first taken of them are gone.
	bounds []int
	taken  int
}

// headroom is left before the first encoding. It is enough for the header of an element in a few windows.
const headroom = 64

// end returns the buffer to which the next encoding is appended.
func (q *prepared) end() []byte {
	if len(q.data) == 0 {
		q.data = append(q.data, make([]byte, headroom)...)
	}
	return q.data
}

// add takes the result of end with one encoding appended, and returns the size of that. It queues it if keep is set.
func (q *prepared) add(data []byte, keep bool) (size int) {
	start := len(q.data)
	switch {
	case !keep && len(q.bounds) == 0:
		q.data = reuse(data)
	case !keep:
		q.data = data[:start]
	case len(q.bounds) == 0:
		q.data, q.bounds = data, append(q.bounds, start, len(data))
	default:
		q.data, q.bounds = data, append(q.bounds, len(data))
	}
	return len(data) - start
}

func (q *prepared) empty() bool { return len(q.bounds) == 0 }

// take returns header and then the first encoding, valid until the next call. It writes
// the header over what lies before the encoding, so that a large element is not copied.
func (q *prepared) take(header []byte) []byte {
	data, start, end := q.data, q.bounds[q.taken], q.bounds[q.taken+1]
	if q.taken++; q.taken == len(q.bounds)-1 {
		q.clear()
	}
	if len(header) > start {
		return append(header, data[start:end]...)
	}
	start -= len(header)
	copy(data[start:], header)
	return data[start:end]
}

func (q *prepared) clear() { q.data, q.bounds, q.taken = reuse(q.data), q.bounds[:0], 0 }
