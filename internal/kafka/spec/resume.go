package spec

import "context"

// The partitions of an application's resume topic.
const (
	// OrdersPartition has the elements that are to be resumed.
	OrdersPartition = 0
	// CatalogPartition ends with the entries of the program that reads those.
	CatalogPartition = 1
)

type applicationKey struct{}

// WithApplication returns a context that tells a step which application it runs in.
func WithApplication(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, applicationKey{}, id)
}

// ApplicationOf returns "" on other runners.
func ApplicationOf(ctx context.Context) string {
	id, _ := ctx.Value(applicationKey{}).(string)
	return id
}
