package jsonschema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const mostCauses = 3

// describe formats only the causes that it names, since there may be one for each value.
func describe(invalid *jsonschema.ValidationError) string {
	all := leaves(invalid, nil)
	slices.SortStableFunc(all, func(a, b *jsonschema.ValidationError) int { // The library's order is that of a map.
		return cmp.Or(slices.Compare(a.InstanceLocation, b.InstanceLocation), strings.Compare(a.SchemaURL, b.SchemaURL))
	})
	var causes []string
	for _, cause := range all[:min(len(all), mostCauses)] {
		causes = append(causes, fmt.Sprintf("%.300s", cause.Error()))
	}
	if more := len(all) - mostCauses; more > 0 {
		causes = append(causes, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(causes, "; ")
}

func leaves(e *jsonschema.ValidationError, all []*jsonschema.ValidationError) []*jsonschema.ValidationError {
	if len(e.Causes) == 0 {
		return append(all, e)
	}
	for _, cause := range e.Causes {
		all = leaves(cause, all)
	}
	return all
}
