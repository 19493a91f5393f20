package spec

import "reflect"

// Element is the Beam coder of kafkaio's Record, in a form that allocates less
// than Beam's own allows. Package kafkaio sets it when it is initialised.
var Element struct {
	Type reflect.Type
	// Of returns the element for a record. It keeps the record's key and values.
	Of func(*Record) any
	// Set is Of for an element that is given by a pointer.
	Set func(element any, from *Record)
	// Get fills a record from an element or a pointer to one. It reuses the record's headers, and aliases the element's key and values.
	Get func(element any, to *Record)
}
