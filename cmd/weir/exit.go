package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

// The exit statuses are a public contract.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitRefused     = 3
	exitAlert       = 4
	exitInterrupted = 130
)

var errInterrupted = errors.New("interrupted")

// exitError is an error with its exit status.
type exitError struct {
	status int
	error
}

func usagef(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

// run gives every error of a command's body a status, which tells it apart from cobra's own.
func run(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := body(cmd.Context(), args)
		if _, has := errors.AsType[exitError](err); has || err == nil {
			return err
		}
		if cmd.Context().Err() != nil {
			return exitError{exitInterrupted, errInterrupted}
		}
		return exitError{exitFailed, err}
	}
}
