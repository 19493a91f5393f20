package format

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// readSpringFailure sets the error's type, message and stack trace. The exception in Spring's
// headers is mostly a wrapper of its own, and so may be the cause that they name. Only the
// stack trace has the innermost cause.
func (l *Letter) readSpringFailure(hs headers) {
	family, exception := lastSpringException(hs)
	if family == "" {
		return
	}
	prefix := family + exception
	// A cause that stands before the exception is an earlier failure's.
	cause := hs[hs.index(prefix+"fqcn")+1:].text(family + "exception-cause-fqcn")
	l.StackTrace = hs.text(prefix + "stacktrace")
	class, message := innermostCause(l.StackTrace)
	l.ErrorType = cmp.Or(class, cause, hs.text(prefix+"fqcn"))
	l.Message = cmp.Or(message, hs.text(prefix+"message"))
	if exception == "key-exception-" {
		l.Message = "in the key: " + l.Message
	}
}

// lastSpringException gives the two parts of the prefix of the last failure's headers. It goes by
// their order, since a listener's failure does not replace the headers of an earlier one in the key.
func lastSpringException(hs headers) (family, exception string) {
	for _, h := range slices.Backward(hs) {
		family, name := springName(h.Key)
		for _, exception := range []string{"exception-", "key-exception-"} {
			// Key and value share the header of the cause, so it does not say which failed.
			if strings.HasPrefix(name, exception) && name != "exception-cause-fqcn" {
				return family, exception
			}
		}
	}
	return "", ""
}

// javaCause matches the start of a cause in a Java stack trace, and captures its class.
// The causes of a suppressed exception are indented, and do not match.
var javaCause = regexp.MustCompile(`\nCaused by: ((?:[\pL\pN_$]+\.)*[\pL\pN_$]+)(?:: |(?m:\r?$))`)

// innermostCause gives the class and message of a Java stack trace's last cause, or nothing if it has none.
func innermostCause(stack string) (class, message string) {
	causes := javaCause.FindAllStringSubmatchIndex(stack, -1)
	if causes == nil {
		return "", ""
	}
	last := causes[len(causes)-1]
	message, _, _ = strings.Cut(stack[last[1]:], "\n\t") // The frames follow.
	return stack[last[2]:last[3]], strings.TrimSpace(message)
}
