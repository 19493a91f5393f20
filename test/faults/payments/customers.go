package payments

import (
	"fmt"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	rowsPerStep = 10
	// idleCustomers never order, and their rows change all the time.
	idleCustomers = 300
	// rowsBeforeAChange take long enough to read that an order which did not wait would overtake its customer.
	rowsBeforeAChange = 10_000
	changesOfEachKind = 20
)

var countries = []string{"France", "Norway", "Japan", "Brazil", "Kenya", "Canada", "India"}

// register is what the shop knows of its customers.
type register struct {
	// active and deleted never change again, so orders may name them. The newest are last.
	active, deleted []string
	// dormant have a row and no order yet, so the next change may move or delete them.
	dormant []string
	lastID  int
}

// IsRow reports whether a record is for the table.
func (s *Shop) IsRow(r *kgo.Record) bool { return r.Topic == s.prefix+"customers" }

// ChangeCustomers returns rows that add, move and delete customers, whom later orders name.
// No copy of the example may run until they are all written.
func (s *Shop) ChangeCustomers() []*kgo.Record {
	batch := s.churn(rowsBeforeAChange)
	if s.dormant == nil {
		batch = append(batch, s.addDormant()...)
	}
	for i := range changesOfEachKind {
		added, moved, deleted := s.newCustomer(), s.dormant[2*i], s.dormant[2*i+1]
		batch = append(batch, s.row(added, s.anyCountry()), s.row(moved, s.anyCountry()), s.row(deleted, nil))
		s.active, s.deleted = append(s.active, added, moved), append(s.deleted, deleted)
	}
	return append(batch, s.addDormant()...)
}

// addDormant puts them in a country that no result may have.
func (s *Shop) addDormant() (batch []*kgo.Record) {
	s.dormant = nil
	for range 2 * changesOfEachKind {
		id := s.newCustomer()
		s.dormant, batch = append(s.dormant, id), append(batch, s.row(id, []byte(`{"country":"Atlantis"}`)))
	}
	return batch
}

// churn returns rows that no order looks up. One that does not decode has a key of its own, so the cleaner leaves it for the model.
func (s *Shop) churn(rows int) (batch []*kgo.Record) {
	for range rows {
		id, value := fmt.Sprint("idle", s.random.IntN(idleCustomers)), s.anyCountry()
		switch n := s.random.IntN(1000); {
		case n < 2:
			id, value = s.newCustomer(), []byte(oneOf(s, `{"country":`, `{}`))
		case n < 200:
			value = nil
		}
		batch = append(batch, s.row(id, value))
	}
	return batch
}

func (s *Shop) newCustomer() string {
	s.lastID++
	return fmt.Sprint("c", s.lastID)
}

// anyCustomer favours the newest, whose rows a copy may not have read yet.
func (s *Shop) anyCustomer() string {
	return oneOf(s, oneOf(s, s.active, s.active[len(s.active)-2*changesOfEachKind:])...)
}

func (s *Shop) anyCountry() []byte { return fmt.Appendf(nil, `{"country":%q}`, oneOf(s, countries...)) }

// row partitions by another hash than Weir shards the table by.
func (s *Shop) row(id string, value []byte) *kgo.Record {
	return &kgo.Record{Topic: s.prefix + "customers", Partition: int32(crc32.ChecksumIEEE([]byte(id)) % CustomerPartitions), Key: []byte(id), Value: value}
}
