//go:build go1.27

package weir_test

import "testing"

func TestFluentChain(t *testing.T) {
	j := newJob(t)
	output, failures := collectResult(j, start(j, "4,x", "0").WithOrigin(verbatim).
		Apply("Split", splitWith(&splitter{Separator: ","})).
		Apply("Number", number).
		Reshuffle("Spread").
		Apply("Divide", divide))
	j.run()

	output.want(25)
	wantFailures(failures, "Number(x) from 4,x", "Divide(0) from 0")
}
