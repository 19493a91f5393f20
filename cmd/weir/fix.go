package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weirstream/weir/internal/letters/order"
	"github.com/weirstream/weir/internal/letters/replay"
)

// The files are held in memory.
const (
	largestValueFile  = 64 << 20
	largestEditedFile = 1 << 30
)

// fixFlags are the flags that correct what replay or resume sends.
type fixFlags struct {
	valueFile, editedFile string
	binary                bool
}

func (f *fixFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.valueFile, "value-file", "", "send the one letter that is named with the text of this `file`: as the record's value, or for a later step as its input in JSON")
	flags.BoolVar(&f.binary, "binary", false, "take the bytes of --value-file as they are")
	flags.StringVar(&f.editedFile, "from-file", "", "send the letters in this `file`, which 'list --json' wrote, with the changes made to them")
}

// check refuses an empty name, as an unset shell variable gives, which would send letters uncorrected.
func (f *fixFlags) check(cmd *cobra.Command, ids []string) error {
	hasValue, hasEdits := cmd.Flags().Changed("value-file"), cmd.Flags().Changed("from-file")
	switch {
	case hasValue && f.valueFile == "" || hasEdits && f.editedFile == "":
		return usagef("--value-file and --from-file need the name of a file")
	case hasValue && (hasEdits || len(ids) != 1):
		return usagef("--value-file is for one letter, named as partition@offset; for several, use --from-file alone")
	case hasEdits && len(ids) > 0:
		return usagef("--from-file names the letters; leave out the others")
	case f.binary && !hasValue:
		return usagef("--binary needs --value-file")
	}
	return nil
}

// loadFixes returns each letter's correction. An edited file also chooses the reading's letters.
func (e *ending) loadFixes(ctx context.Context, r *reading) (func(replay.Letter) order.Fix, error) {
	switch f := e.fixes; {
	case f.editedFile != "":
		fixOf, err := loadEdits(ctx, r, f.editedFile, e.action == replay.Replayed)
		if err != nil {
			return nil, fmt.Errorf("%s: %v; nothing was sent", f.editedFile, err) //nolint:errorlint // A mistake in the file is none of the command line.
		}
		return fixOf, nil
	case f.valueFile != "":
		value, err := f.readValue()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.valueFile, err)
		}
		return func(l replay.Letter) order.Fix { return e.valueFix(ctx, r, l, value) }, nil
	}
	return func(replay.Letter) order.Fix { return order.Fix{} }, nil
}

func (f *fixFlags) readValue() ([]byte, error) {
	value, err := readFile(f.valueFile, largestValueFile)
	if err != nil || f.binary {
		return value, err
	}
	if value, err = asText(value); err != nil {
		return nil, fmt.Errorf("%w, or send its bytes as they are with --binary", err)
	}
	// An editor ends the last line.
	if value = bytes.TrimRight(value, "\r\n"); len(value) == 0 {
		return nil, errors.New("it is empty; to send an empty value, add --binary")
	}
	return value, nil
}

func readFile(path string, most int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, most+1))
	if err == nil && int64(len(content)) > most {
		err = fmt.Errorf("it is over the limit of %d MiB", most>>20)
	}
	return content, err
}

// asText follows a byte order mark, which Windows tools write.
func asText(content []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	return text, nil
}
