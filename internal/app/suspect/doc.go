// Package suspect finds the element that kills a process, and only that one.
//
// A process that dies says nothing, and its directory may go with it. So a slot writes to Kafka, ahead of
// its work, what it is about to do, and its next owner holds the death against that. A healthy slot writes
// only that it has an owner. After a death it is careful, and each further death narrows the note:
//
//	death  the note names             written
//	1      nothing                    once
//	2      a coarse group of calls    for every 4,096 inputs
//	3      a fine group               for every 32 inputs of that coarse group
//	4      one call                   for every call of that fine group, while no other runs in the process
//	5      that call again            after a quiet time, in which no call runs at all
//
// The sixth start convicts the element. A call that returns is acquitted, and so is one whose quiet time ends in a death.
package suspect
