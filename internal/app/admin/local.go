package admin

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const lockFile, idFile = "LOCK", "id"

// stateEntries is all that a state directory holds, in the order of removal.
// The id goes last, so that a directory that was half removed is still recognised.
var stateEntries = []string{"db", "scratch", lockFile, idFile}

var ownerID = regexp.MustCompile(`^[a-z2-7]{16}$`)

// Left is a path that is where a state directory would be, and is not removed.
type Left struct{ Path, Reason string }

// findLocal lists the application's state directories under parent, or in the default place if that is empty.
// It refuses if a process is using one.
func findLocal(parent, id string) (dirs []string, left []Left, err error) {
	candidates, err := statePaths(parent, id)
	if err != nil {
		return nil, nil, err
	}
	for _, path := range candidates {
		reason, err := inspectDir(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, nil, err
		case reason != "":
			left = append(left, Left{path, reason})
		default:
			dirs = append(dirs, path)
		}
	}
	return dirs, left, nil
}

func statePaths(parent, id string) ([]string, error) {
	if parent != "" {
		path, err := filepath.Abs(StateDir(parent, id))
		return []string{path}, err
	}
	entries, err := os.ReadDir(defaultStateParent(id))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("looking for local state: %w", err)
	}
	var paths []string
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil && n >= 0 && strconv.Itoa(n) == entry.Name() {
			paths = append(paths, DefaultStateDir(id, n))
		}
	}
	return paths, nil
}

// inspectDir returns why a path must be left, or nothing if it may be removed. It changes no file.
func inspectDir(dir string) (reason string, err error) {
	const foreign = "it is not a Weir state directory"
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return foreign, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	// Taking the lock would empty a file of that name, or create one.
	lockInfo, err := os.Lstat(filepath.Join(dir, lockFile))
	hasLock := err == nil
	if !hasOwnerID(dir) || hasLock && (!lockInfo.Mode().IsRegular() || lockInfo.Size() > 0) {
		return foreign, nil
	}
	if hasLock {
		held, err := lock(dir)
		if err == nil {
			err = held.Close()
		}
		if err != nil {
			return "", err
		}
	}
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return "it is a symbolic link", err
	}
	for _, entry := range entries {
		if !slices.Contains(stateEntries, entry.Name()) {
			return fmt.Sprintf("it holds %q, which is not Weir's", entry.Name()), nil
		}
	}
	return "", nil
}

func hasOwnerID(dir string) bool {
	path := filepath.Join(dir, idFile)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 64 {
		return false
	}
	id, err := os.ReadFile(path)
	return err == nil && ownerID.Match(id)
}

// lock takes the lock that the runner holds while it uses a state directory.
func lock(dir string) (io.Closer, error) {
	held, err := vfs.Default.Lock(filepath.Join(dir, lockFile))
	if _, unopened := errors.AsType[*fs.PathError](err); unopened {
		return nil, fmt.Errorf("state directory: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("a process is using the state directory %s; stop it first", dir)
	}
	return held, nil
}

// removeDir removes a state directory whose lock the caller holds.
func removeDir(dir string) error {
	for _, name := range stateEntries {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return os.Remove(dir)
}
