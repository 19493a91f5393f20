package process

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/wire"
)

const (
	blockSize = 256 << 10
	// spoolMemory is the limit of a spool that is given none.
	spoolMemory = 8 << 20
)

// spool holds the records of an epoch until its transaction, so that slow user code keeps no transaction open.
type spool struct {
	dir string
	// limit is what the epoch keeps in memory. The rest of its records wait in a file.
	limit  int
	topics []spooledTopic

	blocks  [][]byte // No record spans two.
	memory  int
	file    *os.File
	spilled []int // the sizes of the blocks in the file, which are the older ones
	err     error
}

type spooledTopic struct {
	name string
	// encoded is set if the values are whole records, in the encoding of spec.Record.
	encoded bool
}

// add keeps a record of an internal topic. An empty key or value becomes null.
func (s *spool) add(topic string, partition int, key string, value ...[]byte) {
	s.keep(spooledTopic{name: topic}, partition, key, value)
}

// addEncoded keeps a record of a user's topic.
func (s *spool) addEncoded(topic string, lane int, record []byte) {
	s.keep(spooledTopic{name: topic, encoded: true}, lane, "", [][]byte{record})
}

func (s *spool) keep(topic spooledTopic, partition int, key string, value [][]byte) {
	size := 0
	for _, part := range value {
		size += len(part)
	}
	kept, tooLarge := size, size > s.most()/2
	if tooLarge {
		kept = 0
	}
	b := s.reserve(len(key) + kept + 4*binary.MaxVarintLen64)
	*b = binary.AppendUvarint(binary.AppendUvarint(*b, s.topicIndex(topic)), uint64(partition))
	*b = binary.AppendUvarint(wire.AppendBytes(*b, key), uint64(size))
	if tooLarge {
		s.spill(value...)
		return
	}
	for _, part := range value {
		*b = append(*b, part...)
	}
}

func (s *spool) most() int { return cmp.Or(s.limit, spoolMemory) }

func (s *spool) topicIndex(topic spooledTopic) uint64 {
	for i, known := range s.topics {
		if known == topic {
			return uint64(i)
		}
	}
	s.topics = append(s.topics, topic)
	return uint64(len(s.topics) - 1)
}

func (s *spool) reserve(size int) *[]byte {
	if n := len(s.blocks); n > 0 && cap(s.blocks[n-1])-len(s.blocks[n-1]) >= size {
		return &s.blocks[n-1]
	}
	if s.memory >= s.most() {
		s.spill()
	}
	block := newBlock(size)
	s.blocks, s.memory = append(s.blocks, block), s.memory+cap(block)
	return &s.blocks[len(s.blocks)-1]
}

// spill moves the blocks to the file. The parts of tail continue the last one.
func (s *spool) spill(tail ...[]byte) {
	if s.file == nil && s.err == nil {
		s.file, s.err = os.CreateTemp(s.dir, "epoch")
	}
	for _, b := range s.blocks {
		s.write(b)
		s.spilled = append(s.spilled, len(b))
	}
	for _, part := range tail {
		s.write(part)
		s.spilled[len(s.spilled)-1] += len(part)
	}
	s.recycle()
}

func (s *spool) write(b []byte) {
	if s.err == nil {
		_, s.err = s.file.Write(b)
	}
}

// recycle frees the blocks in memory for later epochs. Nothing may still point into them.
func (s *spool) recycle() {
	for _, b := range s.blocks {
		freeBlock(b)
	}
	s.blocks, s.memory = nil, 0
}

// large reports whether the epoch should take no more input, so that it stays in memory.
func (s *spool) large() bool { return s.memory >= s.most()/2 || s.file != nil }

// Err reports a record that could not be kept.
func (s *spool) Err() error {
	if s.err != nil {
		return fmt.Errorf("keeping an epoch's records on disk: %w", s.err)
	}
	return nil
}

// each visits the records in the order in which they were added.
func (s *spool) each(visit func(*kgo.Record)) error {
	at := int64(0)
	for _, size := range s.spilled {
		block := make([]byte, size)
		if _, s.err = s.file.ReadAt(block, at); s.err != nil {
			return s.Err()
		}
		at += int64(size)
		s.visitBlock(block, visit)
	}
	for _, block := range s.blocks {
		s.visitBlock(block, visit)
	}
	return s.Err()
}

func (s *spool) visitBlock(block []byte, visit func(*kgo.Record)) {
	var decoded spec.Record
	for r := wire.NewReader(block); r.More() && s.err == nil; {
		topic, partition, key, value := s.topics[r.Uvarint()], int32(r.Uvarint()), r.Bytes(), r.Bytes()
		record := newRecord()
		record.Topic, record.Partition = topic.name, partition
		if topic.encoded {
			s.err = decoded.Parse(value)
			conn.FillKgo(record, &decoded)
		} else {
			record.Key, record.Value = nilIfEmpty(key), nilIfEmpty(value)
		}
		visit(record)
	}
}

func nilIfEmpty(b []byte) []byte {
	if len(b) == 0 {
		return nil
	}
	return b
}

func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	return errors.Join(s.file.Close(), os.Remove(s.file.Name()))
}
