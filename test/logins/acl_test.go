//go:build kafka

package logins

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/test/internal/harness"
)

// grant is a row of one of the manual's tables of ACLs.
type grant struct {
	// operations are separated by spaces.
	operations string
	resources  *kadm.ACLBuilder
}

func literal() *kadm.ACLBuilder { return kadm.NewACLs().ResourcePatternType(kadm.ACLPatternLiteral) }

func onTopics(operations string, names ...string) grant {
	return grant{operations, literal().Topics(names...)}
}

func onGroup(operations, name string) grant { return grant{operations, literal().Groups(name)} }

func onTransactionalID(name string) grant { return grant{"Write", literal().TransactionalIDs(name)} }

func onTransactionalIDsFrom(prefix string) grant {
	return grant{"Write", kadm.NewACLs().ResourcePatternType(kadm.ACLPatternPrefixed).TransactionalIDs(prefix)}
}

// allow returns once the broker has the ACLs.
func allow(j *harness.Job, user string, grants ...grant) {
	for _, g := range grants {
		var operations []kadm.ACLOperation
		for name := range strings.FieldsSeq(g.operations) {
			operations = append(operations, must(kmsg.ParseACLOperation(name)))
		}
		acls := *g.resources
		acls.Allow("User:" + user).AllowHosts("*").Operations(operations...)
		for _, created := range must(j.Broker.Admin.CreateACLs(j.T.Context(), &acls)) {
			check(created.Err)
		}
		harness.Eventually(j.T, "the broker to have the ACLs", func() bool {
			described := must(j.Broker.Admin.DescribeACLs(j.T.Context(), &acls))
			return !slices.ContainsFunc(described, func(d kadm.DescribeACLsResult) bool { return len(d.Described) == 0 })
		})
	}
}
