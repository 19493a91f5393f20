// Package process is one copy of an application: it runs a plan's slots on Kafka.
//
// The consumer group decides which process owns which slot, the state topic restores a
// slot, and one transaction at a time commits the epochs of all the process's slots.
// From the outside in:
//
//   - A process lasts for a run. Its membership gives it a lease on each slot that it owns.
//     If the state does not fit its pipeline, it first leaves the group and migrates that.
//   - A session lasts until a commit fails. It has a committer, and keeps a worker for each lease.
//   - A worker is a slot's goroutine. It restores the slot, and then runs its pump.
//   - A pump moves records from the intake through the slot into the outbox, and
//     puts each finished epoch on the commit queue.
//   - A follower keeps the local store of another process's slot up to date, whatever the sessions do.
//
// Each part is given the values that it needs, and none reaches back to the part that made
// it. When to retry, to cut an epoch or to take more input, and who gets a slot, is decided in package policy.
package process
