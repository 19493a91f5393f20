//go:build linux

package main

import "fmt"

// A query computes the expected results from events in time order.
type query func([]event) digest

// In milliseconds.
const (
	auctionWindow = 10_000
	hotItemPeriod = 5_000
	sessionGap    = 10_000
)

// bidsInEuros is q1.
func bidsInEuros(events []event) (d digest) {
	for _, e := range events {
		if e.kind == 'B' {
			d.add(nil, append(append(joined(e.auction, e.person, e.price*908/1000), ','), e.details...))
		}
	}
	return d
}

// hotItems is q5. Of auctions with equally many bids the oldest wins.
func hotItems(events []event) (d digest) {
	windows := map[int64]map[int64]int64{}
	for _, e := range events {
		if e.kind != 'B' {
			continue
		}
		for start := e.at - e.at%hotItemPeriod; start+auctionWindow > e.at; start -= hotItemPeriod {
			if windows[start] == nil {
				windows[start] = map[int64]int64{}
			}
			windows[start][e.auction]++
		}
	}
	for start, counts := range windows {
		var hottest, most int64
		for auction, bids := range counts {
			if bids > most || bids == most && auction < hottest {
				hottest, most = auction, bids
			}
		}
		d.add(joined(start), joined(hottest, most))
	}
	return d
}

// newSellers is q8.
func newSellers(events []event) (d digest) {
	names, auctions := map[[2]int64]string{}, map[[2]int64]int{}
	for _, e := range events {
		key := [2]int64{e.at - e.at%auctionWindow, e.person}
		switch e.kind {
		case 'P':
			names[key] = e.name
		case 'A':
			auctions[key]++
		}
	}
	for key, name := range names {
		if auctions[key] > 0 {
			d.add(joined(key[:]...), fmt.Appendf(nil, "%s,%d", name, auctions[key]))
		}
	}
	return d
}

// bidderSessions is q11.
func bidderSessions(events []event) (d digest) {
	type session struct{ first, last, bids int64 }
	open := map[int64]session{}
	end := func(bidder int64, s session) { d.add(joined(s.first, s.last, bidder), joined(s.bids)) }
	for _, e := range events {
		if e.kind != 'B' {
			continue
		}
		s, ok := open[e.person]
		if ok && e.at-s.last >= sessionGap {
			end(e.person, s)
			ok = false
		}
		if !ok {
			s = session{first: e.at}
		}
		open[e.person] = session{s.first, e.at, s.bids + 1}
	}
	for bidder, s := range open {
		end(bidder, s)
	}
	return d
}
