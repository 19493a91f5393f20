// Package resume is what a pipeline and `weir dlq resume` agree on. It imports no Beam.
//
// A resumable step has an [Entry], and an application publishes all of those as its [Catalog].
// A failure of such a step carries a [Ticket], which its dead letter keeps. To resume the element, the
// command makes an [Order] of the ticket, and writes that to the application's resume topic.
package resume

import (
	"encoding/json"
	"fmt"
)

// version is that of tickets, orders and catalogs.
const version = 1

const (
	// ReadStep is the name of the step that reads the resume topic.
	ReadStep = "weir.Resumable"
	// TwinScope is the name of the scopes in which the composer repeats a step for its resumed elements.
	// The planner leaves those out of the graph that people see.
	TwinScope = "weir.resume"
)

// Entry is a place in a pipeline at which an element can go on.
type Entry struct {
	// Name is unique in the pipeline: the step's name with its scopes, and for a join which part of it.
	Name string `json:"name"`
	// Route is the key of the records that bring its orders. The two sides of a join share one.
	Route string `json:"route"`
	// Past is the route that leads behind the step, if that is a dedupe.
	Past string `json:"past,omitempty"`
	// Drops names a grouping behind the step that would drop an element as late, with no failure.
	Drops string `json:"drops,omitempty"`
	Shape
	Form Form `json:"form"`
	// Masked is set if the step's failures must not have its input. Such an entry has no route.
	Masked bool `json:"masked,omitempty"`
}

// Shape is what an entry takes. The runner fills in the descriptions, so on other runners they are empty.
type Shape struct {
	// Input describes the input's type as a manifest does, and Partner the right element of a join's pair.
	Input   string `json:"input_type"`
	Partner string `json:"partner_type,omitempty"`
	// Tracked is set if the element has a Kafka record as its origin, and First if the input is that very record.
	Tracked bool `json:"tracked,omitempty"`
	First   bool `json:"first,omitempty"`
}

// Form says how a person writes a corrected input.
type Form string

// The forms.
const (
	// AsRecord is for a Kafka record, whose value is corrected.
	AsRecord Form = "record"
	// AsText is for a string or bytes.
	AsText Form = "text"
	AsJSON Form = "json"
)

// Catalog has the entries of the program that runs an application.
type Catalog []Entry

type catalogJSON struct {
	Version int     `json:"weir"`
	Entries Catalog `json:"entries"`
}

// Encode returns the catalog as it is published.
func (c Catalog) Encode() []byte { return mustEncode(catalogJSON{version, c}) }

// ParseCatalog reads what [Catalog.Encode] has returned.
func ParseCatalog(data []byte) (Catalog, error) {
	var c catalogJSON
	err := json.Unmarshal(data, &c)
	return c.Entries, check("the list of resumable steps", c.Version, err)
}

// Find returns the entry of a name.
func (c Catalog) Find(name string) (Entry, bool) {
	for _, e := range c {
		if e.Name == name {
			return e, true
		}
	}
	return Entry{}, false
}

func mustEncode[T catalogJSON | ticketJSON | ordersJSON | History](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // These types have only strings, bytes and integers.
	}
	return data
}

// check puts the version first, since a later one may not parse.
func check(what string, got int, err error) error {
	switch {
	case got > version:
		return fmt.Errorf("%s has format version %d, and this release of Weir reads version %d", what, got, version)
	case err != nil:
		return fmt.Errorf("%s is damaged: %w", what, err)
	case got != version:
		return fmt.Errorf("%s has no format version", what)
	}
	return nil
}
