// Package image has a struct that Beam takes for one of the standard library's.
package image

// Point has the short name of the standard library's, and other fields.
type Point struct{ Name string }
