// Package proxy stands between one worker and the brokers, on loopback. It
// records the worker's transactions, and can hold its requests, lose a reply and
// cut its connections. So the product needs no hook for the fault suite.
package proxy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
)

// Proxy has a port for each broker.
type Proxy struct {
	// Addresses are for the worker to use in place of the brokers'.
	Addresses []string
	routes    []route

	mu      sync.Mutex
	changed *sync.Cond
	links   map[*link]bool
	traffic
	faults
}

type route struct {
	broker   string
	listener net.Listener
	// real and ours are a host and a port as Kafka's protocol encodes them.
	real, ours []byte
}

// link is one connection of the worker, and the connection to the broker that carries it on.
type link struct {
	worker, broker net.Conn
	// asked has the requests that await their replies, which come in order.
	asked chan request
}

// Start listens for a worker. The brokers' addresses must be on 127.0.0.1.
func Start(brokers []string) (*Proxy, error) {
	p := &Proxy{links: map[*link]bool{}, traffic: newTraffic()}
	p.changed = sync.NewCond(&p.mu)
	for _, broker := range brokers {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			p.Close()
			return nil, err
		}
		p.Addresses = append(p.Addresses, listener.Addr().String())
		p.routes = append(p.routes, route{broker, listener, encodeAddress(broker), encodeAddress(listener.Addr().String())})
	}
	for _, r := range p.routes {
		go p.accept(r.listener, r.broker)
	}
	return p, nil
}

// Refuse closes the port of the broker with this index, as its death does. An open port whose broker is dead accepts and hangs up.
func (p *Proxy) Refuse(broker int) { p.routes[broker].listener.Close() }

// Reopen undoes Refuse.
func (p *Proxy) Reopen(broker int) error {
	listener, err := net.Listen("tcp", p.Addresses[broker])
	if err == nil {
		p.routes[broker].listener = listener
		go p.accept(listener, p.routes[broker].broker)
	}
	return err
}

func encodeAddress(address string) []byte {
	a := netip.MustParseAddrPort(address)
	return binary.BigEndian.AppendUint32([]byte(a.Addr().String()), uint32(a.Port()))
}

func (p *Proxy) accept(listener net.Listener, address string) {
	for {
		worker, err := listener.Accept()
		if err != nil {
			return
		}
		broker, err := net.Dial("tcp", address)
		if err != nil {
			worker.Close()
			continue
		}
		l := &link{worker, broker, make(chan request, 1024)}
		p.mu.Lock()
		p.links[l] = true
		p.mu.Unlock()
		go p.carryRequests(l)
		go p.carryReplies(l)
	}
}

func (p *Proxy) carryRequests(l *link) {
	defer close(l.asked)
	for {
		frame, err := readFrame(l.worker)
		if err != nil {
			return
		}
		req := parseRequest(frame)
		p.admit(&req)
		l.asked <- req
		if _, err := l.broker.Write(frame); err != nil {
			return
		}
	}
}

// carryReplies outlasts the worker, so that the outcome of its last request is known.
func (p *Proxy) carryReplies(l *link) {
	defer p.drop(l)
	for req := range l.asked {
		frame, err := readFrame(l.broker)
		if err != nil {
			return
		}
		switch p.review(req, frame) {
		case Cut:
			return
		case Silence:
			for range l.asked { // until the worker gives the connection up
			}
			return
		}
		// Every reply that names a broker has its port right after its host, so the worker never learns a way round the proxy.
		for i := range p.routes {
			frame = bytes.ReplaceAll(frame, p.routes[i].real, p.routes[i].ours)
		}
		if _, err := l.worker.Write(frame); err != nil {
			return
		}
	}
}

// readFrame returns a request or a reply, with the size that precedes it.
func readFrame(from io.Reader) ([]byte, error) {
	frame := make([]byte, 4)
	if _, err := io.ReadFull(from, frame); err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint32(frame))
	if size > 128<<20 {
		return nil, errors.New("not Kafka's protocol")
	}
	frame = slices.Grow(frame, size)[:4+size]
	_, err := io.ReadFull(from, frame[4:])
	return frame, err
}

func (p *Proxy) drop(l *link) {
	l.worker.Close()
	l.broker.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.links, l)
}

// CutConnections closes all that the worker has, and returns their number.
func (p *Proxy) CutConnections() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.worker.Close()
		l.broker.Close()
	}
	return len(p.links)
}

// Close ends the proxy. The requests that it holds never arrive.
func (p *Proxy) Close() {
	for _, r := range p.routes {
		r.listener.Close()
	}
	p.CutConnections()
	p.Hold(0)
}
