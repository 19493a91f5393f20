package operations

import (
	"bufio"
	"context"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"golang.org/x/sys/unix"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

// onTerminal makes standard error a terminal until the function that it returns is called.
func onTerminal(t *testing.T, screen io.Writer) (restore func()) {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	must(err)
	must(unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	must(unix.IoctlSetWinsize(int(master.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 100}))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	must(err)
	terminal, err := os.OpenFile("/dev/pts/"+strconv.Itoa(number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)

	read := make(chan struct{})
	go func() {
		defer close(read)
		for in := bufio.NewReader(master); ; {
			b, err := in.ReadByte()
			if err != nil || b == 0 {
				return
			}
			_, _ = screen.Write([]byte{b})
		}
	}()
	stderr := os.Stderr
	os.Stderr = terminal
	return func() {
		os.Stderr = stderr
		// A zero ends the screen. A read that meets a close may miss what was written just before it.
		_, err := terminal.Write([]byte{0})
		must(err)
		<-read
		must(terminal.Close())
		must(master.Close())
	}
}

func TestABoundedJobDrawsABarOnATerminalAndErasesIt(t *testing.T) {
	j := harness.NewJob(t, 1)
	var screen harness.LogBuffer
	underWay := regexp.MustCompile(regexp.QuoteMeta(j.Opts.ApplicationID) + ` █+░+ +\d+%`)
	// A slot has heard of its first commit by the time that it has made a second.
	j.Tap(beam.Reshuffle(j.S, steps.Numbers(j.S, 1)), func(context.Context, any) {
		harness.Eventually(t, "a bar that is partly full", func() bool { return underWay.MatchString(screen.String()) })
	})
	func() {
		defer onTerminal(t, &screen)()
		j.Run()
	}()
	if !strings.HasSuffix(screen.String(), "\r\x1b[K") {
		t.Errorf("the bar stays on the screen: %q", screen.String())
	}
}
