package resume

import "encoding/json"

// Order asks a pipeline to resume one element.
type Order struct {
	// Step and Input are what a failure shows if the entry is gone.
	Step  string `json:"step"`
	Input string `json:"input_element,omitempty"`
	// Ticket has the shape of the entry as it was published, a Value even if that is the origin, and the new History.
	Ticket Ticket `json:"ticket"`
	// Origin is a Kafka record in the encoding of [RecordCoder].
	Origin []byte `json:"origin,omitempty"`
}

type ordersJSON struct {
	Version int     `json:"weir"`
	Orders  []Order `json:"orders"`
}

// EncodeOrders returns the value of a record for the resume topic. Only a join takes several orders in one.
func EncodeOrders(orders []Order) []byte { return mustEncode(ordersJSON{version, orders}) }

// ParseOrders reads what [EncodeOrders] has returned.
func ParseOrders(data []byte) ([]Order, error) {
	var o ordersJSON
	err := json.Unmarshal(data, &o)
	return o.Orders, check("a record of the application's resume topic", o.Version, err)
}
