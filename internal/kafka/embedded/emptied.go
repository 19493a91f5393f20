package embedded

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// keepEmptiedOffsets prepares a data directory so that partitions whose records were all deleted keep their offsets.
//
// kfake saves each partition's offsets in a snapshot when it stops, but reads that only if the partition has a
// segment file, and deleting all records deletes all of those. So such a partition gets an empty segment.
func keepEmptiedOffsets(dir string) error {
	if dir == "" {
		return nil
	}
	root := filepath.Join(dir, "partitions")
	partitions, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, partition := range partitions {
		if partition.IsDir() && err == nil {
			err = addEmptySegment(filepath.Join(root, partition.Name()))
		}
	}
	return err
}

func addEmptySegment(dir string) error {
	if left, err := removeEmptySegments(dir); left > 0 || err != nil {
		return err
	}
	path := filepath.Join(dir, "snapshot.json")
	saved, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var fields map[string]json.RawMessage
	var end int64
	if err = json.Unmarshal(saved, &fields); err == nil {
		err = json.Unmarshal(fields["high_watermark"], &end)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged; delete it to start that empty partition from offset 0: %w", path, err)
	}
	if end == 0 {
		return nil
	}
	fields["log_start_offset"], fields["segments"] = fields["high_watermark"], fmt.Appendf(nil, `[{"base_offset":%d,"size":0}]`, end)
	if saved, err = json.Marshal(fields); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", saved, 0o644); err != nil {
		return err
	}
	return errors.Join(os.Rename(path+".new", path), os.WriteFile(filepath.Join(dir, strconv.FormatInt(end, 10)+".dat"), nil, 0o644))
}

// removeEmptySegments removes what an earlier start has added, which kfake leaves out of its next snapshot. It counts the other segments.
func removeEmptySegments(dir string) (left int, err error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return 0, err
	}
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".dat") {
			continue
		}
		info, err := file.Info()
		switch {
		case err != nil:
			return 0, err
		case info.Size() > 0:
			left++
		default:
			if err := os.Remove(filepath.Join(dir, file.Name())); err != nil {
				return 0, err
			}
		}
	}
	return left, nil
}
