package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"unsafe"
)

// openTerminal returns both ends of a pseudo-terminal: the person's and the program's.
func (s *staged) openTerminal() (person, program *os.File) {
	person, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	s.check(err)
	var number uint32 // As 0, it first unlocks the other end.
	for _, request := range []uintptr{syscall.TIOCSPTLCK, syscall.TIOCGPTN} {
		if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, person.Fd(), request, uintptr(unsafe.Pointer(&number))); errno != 0 {
			s.Fatal(errno)
		}
	}
	program, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	s.check(err)
	s.Cleanup(func() { person.Close() })
	return person, program
}

// resetOnTerminal calls answer once the question is on the screen. Its outcome's stderr is that screen.
func (s *staged) resetOnTerminal(ctx context.Context, answer func(keyboard io.Writer)) outcome {
	person, program := s.openTerminal()
	defer program.Close() // No sooner: a read that meets the close may miss what was written just before it.
	var stdout strings.Builder
	status := make(chan int, 1)
	go func() {
		a := newApp(&stdout, program)
		a.in = program
		status <- a.main(ctx, s.line("reset"))
		fmt.Fprint(program, "\x00")
	}()
	screen := bufio.NewReader(person)
	var question string
	for !strings.HasSuffix(question, "?") {
		next, _, err := screen.ReadRune()
		s.check(err)
		if next == 0 {
			s.Fatalf("the command ended without a question:\n%s", question)
		}
		question += string(next)
	}
	contains(s.T, question, s.id+"-shuffle", s.id+"-state", s.localDir(), "writes its output again", "Reset application "+s.id+"?")
	equal(s.T, s.parts(), allParts)
	answer(person)
	rest, err := screen.ReadString(0)
	s.check(err)
	return outcome{<-status, stdout.String(), question + rest}
}

func typing(keys string) func(io.Writer) {
	return func(keyboard io.Writer) { fmt.Fprint(keyboard, keys) }
}

func TestResetAsksOnATerminalAndTakesOnlyAYes(t *testing.T) {
	s := newStaged(t).stopped()
	const endOfInput = "\x04"
	for _, keys := range []string{"\r", "n\r", "yesterday\r", endOfInput, "y" + endOfInput + endOfInput} {
		o := s.resetOnTerminal(t.Context(), typing(keys))
		equal(t, o.status, exitFailed)
		contains(t, o.stderr, "nothing was removed")
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	equal(t, s.resetOnTerminal(ctx, func(io.Writer) { interrupt() }).status, exitInterrupted)

	contains(t, s.resetOnTerminal(t.Context(), typing("Yes\r")).stdout, "Removed:")
	equal(t, s.parts(), "")
}

func TestResetChecksAgainAfterTheAnswer(t *testing.T) {
	for want, meanwhile := range map[string]func(*staged){
		"is running": func(s *staged) { s.join("weir-"+s.id+"-7@there", s.id+"-shuffle") },
		"has changed": func(s *staged) {
			_, err := s.admin.DeleteTopic(s.Context(), s.id+"-shuffle")
			s.check(err)
			s.await("the deletion", func() bool { return !s.exists(s.id + "-shuffle") })
			s.createTopic("app-shuffle", 1, shuffleByHand...)
		},
	} {
		s := newStaged(t).stopped()
		o := s.resetOnTerminal(t.Context(), func(keyboard io.Writer) {
			meanwhile(s)
			typing("y\r")(keyboard)
		})
		contains(t, o.stderr, want)
		contains(t, s.parts(), "shuffle state directory")
	}
}
