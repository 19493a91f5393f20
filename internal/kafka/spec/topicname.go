package spec

import (
	"errors"
	"fmt"
	"strings"
)

// IsTopicName reports whether a name has a length and characters that Kafka allows.
func IsTopicName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return name != "" && len(name) <= 249 && strings.Trim(name, allowed) == ""
}

// CheckTopicNames refuses an empty list, and the first name that is not a topic's.
func CheckTopicNames(names ...string) error {
	if len(names) == 0 {
		return errors.New("it is given no topic")
	}
	for _, name := range names {
		if !IsTopicName(name) {
			return fmt.Errorf("%.300q is not valid: a topic's name has 1 to 249 letters, digits, dots, underscores and hyphens", name)
		}
	}
	return nil
}
