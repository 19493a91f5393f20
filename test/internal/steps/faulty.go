package steps

import (
	"errors"
	"runtime"
)

func init() { Declare(Faulty{}) }

// Faulty passes ints on, but fails in the method named In, in the way named By:
// "error", "panic" or "Goexit". An error or a panic says "out of cheese".
type Faulty struct{ In, By string }

// FailIn fails if the method is the one named In.
func (f *Faulty) FailIn(method string) error {
	switch {
	case f.In != method:
		return nil
	case f.By == "panic":
		panic("out of cheese")
	case f.By == "Goexit":
		runtime.Goexit()
	}
	return errors.New("out of cheese")
}

// Setup fails if In names it.
func (f *Faulty) Setup() error { return f.FailIn("Setup") }

// StartBundle fails if In names it.
func (f *Faulty) StartBundle(func(int)) error { return f.FailIn("StartBundle") }

// FinishBundle fails if In names it.
func (f *Faulty) FinishBundle(func(int)) error { return f.FailIn("FinishBundle") }

// Teardown fails if In names it.
func (f *Faulty) Teardown() error { return f.FailIn("Teardown") }

// ProcessElement emits n, and then fails if In names it.
func (f *Faulty) ProcessElement(n int, emit func(int)) error {
	emit(n)
	return f.FailIn("ProcessElement")
}
