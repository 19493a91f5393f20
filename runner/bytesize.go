package runner

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// byteSize is a flag for a number of bytes.
type byteSize int64

var sizeSyntax = regexp.MustCompile(`^(?i)([0-9]+(?:\.[0-9]+)?) ?(?:([kmgt])(i?))?b?$`)

// Set takes the units of Kubernetes and of GOMEMLIMIT: 1Gi and 1GiB are 2^30 bytes, and 1G and 1GB are 10^9.
func (s *byteSize) Set(text string) error {
	parts := sizeSyntax.FindStringSubmatch(text)
	if parts == nil {
		return errors.New("want a size such as 512MiB or 2GiB")
	}
	size, err := strconv.ParseFloat(parts[1], 64)
	base := 1000.0
	if parts[3] != "" {
		base = 1024
	}
	for range strings.Index("-kmgt", strings.ToLower(parts[2])) {
		size *= base
	}
	if err != nil || size > 1<<60 {
		return errors.New("that is more than any machine has")
	}
	*s = byteSize(size)
	return nil
}

func (s *byteSize) String() string { return strconv.FormatInt(int64(*s), 10) }
