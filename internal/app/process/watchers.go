package process

import (
	"context"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/app/admin"
)

// watchers is the work that only informs people. It lasts through migrations and all the process's memberships.
type watchers struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	// The board outlasts the others, for its last word.
	boardEnded chan struct{}
	endRun     func()
	endBoard   context.CancelFunc
}

// startWatching starts what needs no topic. A stop does not end it, since a page shows how that goes.
func (p *process) startWatching(ctx context.Context) {
	w, clients := &p.watchers, p.clients
	w.ctx, w.cancel = context.WithCancel(context.WithoutCancel(ctx))
	if !p.opts.Embedded() {
		p.watch("the watch on Kafka", func() { keepReaching(w.ctx, clients, p.job.Monitor, p.log) })
	}
	if p.job.Monitor.Watched() {
		p.watch("the count of dead letters", func() { keepCountingLetters(w.ctx, p.job.Plan.DeadLetters, p.job.Monitor) })
	}
}

func (p *process) watch(name string, work func()) {
	p.watchers.running.Go(func() { p.logPanic(name, work) })
}

func (p *process) logPanic(name string, work func()) {
	defer func() { _ = recover() }() // The log's handler may be what panics.
	reportPanic(name, func(err error) { p.log.Error(name+" has ended; the pipeline goes on", "cause", err) }, work)
}

// watchApplication follows each finding of the topics. An application that nothing outlasts has only this process.
func (p *process) watchApplication() {
	w := &p.watchers
	p.job.Monitor.Found(admin.InstanceOf(p.topics.State), p.topics.Slots())
	if w.boardEnded != nil || !p.opts.Lasting() {
		return
	}
	ended := make(chan struct{})
	b := &board{clients: p.clients, replicationFactor: p.opts.ReplicationFactor, slots: p.topics.Slots(), monitor: p.job.Monitor, log: p.log, ended: ended}
	ctx, cancel := context.WithCancel(context.WithoutCancel(w.ctx))
	w.boardEnded, w.endRun, w.endBoard = make(chan struct{}), func() { close(ended) }, cancel
	go func() {
		defer close(w.boardEnded)
		p.logPanic("the exchange of bulletins", func() { b.keep(ctx) })
	}()
}

// stopWatching must follow the monitor's End. None of the work is under way once it has returned.
func (p *process) stopWatching() {
	w := &p.watchers
	w.cancel()
	if w.boardEnded != nil {
		w.endRun()
		patience := time.AfterFunc(lastWordTimeout, w.endBoard)
		<-w.boardEnded
		patience.Stop()
		w.endBoard()
	}
	w.running.Wait()
}
