package gosdk

import (
	"context"
	"errors"
	"io"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
)

// sideCacheValues is the most values that one bundle keeps decoded.
const sideCacheValues = 10_000

// sideCache keeps small side inputs decoded for the length of a bundle. Larger
// ones are streamed from the store whenever they are read.
type sideCache struct {
	streams map[sideKey]exec.ReStream
	values  int
}

type sideKey struct{ id, window, key string }

func (c *sideCache) QueryCache(_ context.Context, _, id string, w, key []byte) exec.ReStream {
	return c.streams[sideKey{id, string(w), string(key)}]
}

func (c *sideCache) SetCache(_ context.Context, _, id string, w, key []byte, input exec.ReStream) exec.ReStream {
	if c.streams == nil {
		c.streams = map[sideKey]exec.ReStream{}
	}
	if c.values >= sideCacheValues {
		return input
	}
	c.values++
	lazy := &decodedOnReuse{cache: c, ReStream: input}
	c.streams[sideKey{id, string(w), string(key)}] = lazy
	return lazy
}

// decodedOnReuse decodes a side input into memory when it is opened for the second time.
type decodedOnReuse struct {
	exec.ReStream
	cache *sideCache
	opens int
}

func (d *decodedOnReuse) Open() (exec.Stream, error) {
	d.opens++
	if d.opens == 2 {
		if err := d.decode(); err != nil {
			return nil, err
		}
	}
	return d.ReStream.Open()
}

func (d *decodedOnReuse) decode() error {
	stream, err := d.ReStream.Open()
	if err != nil {
		return err
	}
	var values []exec.FullValue
	for d.cache.values+len(values) < sideCacheValues {
		v, err := stream.Read()
		if errors.Is(err, io.EOF) {
			d.ReStream = &exec.FixedReStream{Buf: values}
			d.cache.values += len(values)
			break
		}
		if err != nil {
			return errors.Join(err, stream.Close())
		}
		values = append(values, *v)
	}
	return stream.Close()
}
