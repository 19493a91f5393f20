// Package migrate rewrites what an application has stored, so that a changed pipeline, or another
// number of slots, goes on from it. Like the engine it is pure: it reads stores and inboxes through
// a Source, and gives a Writer the changes, all of which must be committed together or not at all.
//
// A migration has three steps:
//
//   - Survey reads each slot's manifest and its few small entries.
//   - It then compares each manifest with the Target, and so finds each operator's fate, or a Refusal.
//   - Migration.Write takes every entry and every unread element to its new place and form.
//
// It knows the old program by its manifests alone.
package migrate
