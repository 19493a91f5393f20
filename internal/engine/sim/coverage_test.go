package sim_test

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// constantsOf returns the constants of a type in package wire, by name. It reads the
// source, because a list in the code is what the author of a new constant would forget.
func constantsOf(t *testing.T, typeName string) map[string]byte {
	t.Helper()
	paths, err := filepath.Glob("../../wire/*.go")
	must(t, err)
	positions, files := token.NewFileSet(), []*ast.File{}
	for _, path := range paths {
		file, err := parser.ParseFile(positions, path, nil, 0)
		must(t, err)
		files = append(files, file)
	}
	// The imports fail, and the constants need none.
	pkg, _ := (&types.Config{Error: func(error) {}, IgnoreFuncBodies: true}).Check("wire", positions, files, nil)
	found := map[string]byte{}
	for _, name := range pkg.Scope().Names() {
		if c, ok := pkg.Scope().Lookup(name).(*types.Const); ok && c.Type().String() == "wire."+typeName {
			value, _ := constant.Uint64Val(c.Val())
			found[name] = byte(value)
		}
	}
	if len(found) == 0 {
		t.Fatalf("package wire has no constant of the type %s", typeName)
	}
	return found
}

func TestEverySpaceAndFrameIsInTheFixturesAndTheDocs(t *testing.T) {
	docs, err := os.ReadFile("../../../docs/formats.md")
	must(t, err)
	features := ""
	for _, f := range loadFixtures(t, currentFixtures) {
		features += featuresOf(t, f.Snapshot)
	}
	check := func(name string, feature byte, row string) {
		if strings.IndexByte(features, feature) < 0 {
			t.Errorf("no fixture has wire.%s; add an application or a moment that does, and run the tests with -update", name)
		}
		if !strings.Contains(string(docs), row) {
			t.Errorf("docs/formats.md has no row for wire.%s", name)
		}
	}
	for name, space := range constantsOf(t, "Space") {
		check(name, space, fmt.Sprintf("\n| `%c` |", space))
	}
	for name, kind := range constantsOf(t, "FrameKind") {
		check(name, '0'+kind, fmt.Sprintf("\n| %d |", kind))
	}
}
