package main

import (
	"fmt"
	"log/slog"

	"github.com/weirstream/weir/internal/app/config"
	"github.com/weirstream/weir/internal/app/process"
)

// access is for the commands that read an application's state. It must follow connect, which checks the flags.
func (t *target) access() (a process.Access, err error) {
	if a.Cluster, err = t.kafka.cluster(); err != nil {
		return a, err
	}
	a.Progress = func(slot int, done, total int64) { t.bar.Set(fmt.Sprintf("reading slot %d", slot), done, total) }
	a.Options, err = config.Options{ApplicationID: t.id, Logger: slog.New(slog.DiscardHandler)}.Complete()
	return a, err
}
