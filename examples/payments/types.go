package main

import "time"

// Customer is a row of the topic customers, whose key is the customer's id.
type Customer struct {
	Country string `json:"country"`
}

// Order is what the pipeline keeps of an orderRecord. Amounts are whole cents.
type Order struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
	Amount   int64  `json:"amount"`
}

// Payment is what it keeps of a paymentRecord.
type Payment struct {
	Order  string `json:"order"`
	Amount int64  `json:"amount"`
}

// orderRecord is a record of the topic orders.
type orderRecord struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
	stamp
}

// paymentRecord is a record of the topic payments.
type paymentRecord struct {
	Order string `json:"order"`
	stamp
}

// stamp is what every order and payment must have besides an id.
type stamp struct {
	Time   time.Time `json:"time"`
	Amount *int64    `json:"amount"`
}

// Sale is an order with its customer's country: a record of the topics paid and unpaid.
type Sale struct {
	ID      string `json:"id"`
	Country string `json:"country"`
	Amount  int64  `json:"amount"`
}

// Revenue is a record of the topic revenue.
type Revenue struct {
	Minute  time.Time `json:"minute"`
	Country string    `json:"country"`
	Amount  int64     `json:"amount"`
}
