//go:build linux

package main

import (
	"bytes"
	"reflect"
	"strconv"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir/kafkaio"
)

// The kinds of event, by their first field.
const (
	person  = "P," // id,name,details
	auction = "A," // id,seller,details
	bid     = "B," // auction,bidder,price,details
)

const (
	auctionWindow = 10 * time.Second
	hotItemPeriod = 5 * time.Second
	sessionGap    = 10 * time.Second
)

func init() {
	beam.RegisterType(reflect.TypeFor[item]())
	register.Function2x1(bidInEuros)
	register.Function2x1(bidByAuction)
	register.Function2x1(toItem)
	register.Function2x1(hotter)
	register.Function2x1(itemRecord)
	register.Function3x1(byPerson)
	register.Function5x0(sellerRecord)
	register.Function2x1(bidByBidder)
	register.Function3x1(sessionRecord)
	register.Emitter2[int64, string]()
	register.Iter1[string]()
	register.Iter1[int64]()
}

// event returns the fields after the kind, if the record is of that kind.
func event(r kafkaio.Record, kind string) (fields, bool) {
	rest, ok := bytes.CutPrefix(r.Value, []byte(kind))
	return fields{rest: rest}, ok
}

// convertCurrency is q1: every bid, with its price in euros.
func convertCurrency(s beam.Scope, events beam.PCollection) beam.PCollection {
	return beam.ParDo(s, bidInEuros, events)
}

func bidInEuros(r kafkaio.Record, emit func(kafkaio.Record)) error {
	f, ok := event(r, bid)
	if !ok {
		return nil
	}
	value := make([]byte, 0, len(r.Value))
	for _, n := range [...]int64{f.number(), f.number(), f.number() * 908 / 1000} {
		value = append(strconv.AppendInt(value, n, 10), ',')
	}
	if f.err == nil {
		emit(kafkaio.Record{Value: append(value, f.rest...)})
	}
	return f.err
}

// hotItems is q5: the auction with the most bids in each sliding window.
func hotItems(s beam.Scope, events beam.PCollection) beam.PCollection {
	bids := beam.WindowInto(s, window.NewSlidingWindows(hotItemPeriod, auctionWindow), beam.ParDo(s, bidByAuction, events))
	items := beam.ParDo(s, toItem, beam.CombinePerKey(s.Scope("Count"), add, bids))
	return beam.ParDo(s, itemRecord, beam.Combine(s.Scope("Hottest"), hotter, items))
}

type item struct{ Auction, Bids int64 }

func bidByAuction(r kafkaio.Record, emit func(int64, int64)) error { return countBid(r, 0, emit) }

// countBid emits a count of one for a bid, under the field that comes after skip others.
func countBid(r kafkaio.Record, skip int, emit func(int64, int64)) error {
	f, ok := event(r, bid)
	if !ok {
		return nil
	}
	for range skip {
		f.next()
	}
	key := f.number()
	if f.err == nil {
		emit(key, 1)
	}
	return f.err
}

func toItem(auction, bids int64) item { return item{auction, bids} }

// hotter breaks a tie for the older auction.
func hotter(a, b item) item {
	if a.Bids > b.Bids || a.Bids == b.Bids && a.Auction < b.Auction {
		return a
	}
	return b
}

func itemRecord(w beam.Window, hottest item) kafkaio.Record {
	return kafkaio.Record{Key: joined(startOf(w)), Value: joined(hottest.Auction, hottest.Bids)}
}

// newSellers is q8: the people who opened auctions in the window in which they joined.
func newSellers(s beam.Scope, events beam.PCollection) beam.PCollection {
	names, auctions := beam.ParDo2(s, byPerson, events)
	fixed := window.NewFixedWindows(auctionWindow)
	return beam.ParDo(s, sellerRecord, beam.CoGroupByKey(s, beam.WindowInto(s, fixed, names), beam.WindowInto(s, fixed, auctions)))
}

func byPerson(r kafkaio.Record, emitName func(int64, string), emitAuction func(int64, int64)) error {
	if f, ok := event(r, person); ok {
		id := f.number()
		if f.err == nil {
			emitName(id, string(f.next()))
		}
		return f.err
	}
	f, ok := event(r, auction)
	if !ok {
		return nil
	}
	id, seller := f.number(), f.number()
	if f.err == nil {
		emitAuction(seller, id)
	}
	return f.err
}

func sellerRecord(w beam.Window, id int64, names func(*string) bool, auctions func(*int64) bool, emit func(kafkaio.Record)) {
	var name string
	if !names(&name) {
		return
	}
	var count int64
	for each := int64(0); auctions(&each); {
		count++
	}
	if count > 0 {
		emit(kafkaio.Record{Key: joined(startOf(w), id), Value: strconv.AppendInt([]byte(name+","), count, 10)})
	}
}

// bidderSessions is q11: the number of bids in each of a bidder's sessions.
func bidderSessions(s beam.Scope, events beam.PCollection) beam.PCollection {
	bids := beam.WindowInto(s, window.NewSessions(sessionGap), beam.ParDo(s, bidByBidder, events))
	return beam.ParDo(s, sessionRecord, beam.CombinePerKey(s, add, bids))
}

func bidByBidder(r kafkaio.Record, emit func(int64, int64)) error { return countBid(r, 1, emit) }

func sessionRecord(w beam.Window, bidder, bids int64) kafkaio.Record {
	lastBid := w.(window.IntervalWindow).End.Subtract(sessionGap).Milliseconds()
	return kafkaio.Record{Key: joined(startOf(w), lastBid, bidder), Value: joined(bids)}
}
