// Package panics keeps a panic in one job, worker or call from ending the job server, and all its other jobs with it.
// Every goroutine of the portable layer starts in one of these functions.
package panics

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Catch runs f, and returns its panic as an error with the stack.
func Catch(what string, f func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the job server panicked in %s; what was committed stands: %v\n\n%s", what, cause, debug.Stack())
		}
	}()
	f()
	return nil
}

// Report logs what Catch has returned.
func Report(log *slog.Logger, err error) {
	defer func() { _ = recover() }() // The log's handler may be what panics.
	log.Error("recovered from a panic", "cause", err)
}

// Log runs f, and logs its panic.
func Log(log *slog.Logger, what string, f func()) {
	if err := Catch(what, f); err != nil {
		Report(log, err)
	}
}

// Unary turns the panic of a gRPC handler into the failure of its call.
func Unary(log *slog.Logger) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
		if failure := inCall(log, info.FullMethod, func() { response, err = handle(ctx, request) }); failure != nil {
			return nil, failure
		}
		return response, err
	}
}

// Stream is Unary for streams.
func Stream(log *slog.Logger) grpc.StreamServerInterceptor {
	return func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
		if failure := inCall(log, info.FullMethod, func() { err = handle(server, stream) }); failure != nil {
			return failure
		}
		return err
	}
}

// inCall leaves the stack to the log: a status travels in a header, whose size clients limit.
func inCall(log *slog.Logger, method string, f func()) error {
	err := Catch(method, f)
	if err == nil {
		return nil
	}
	Report(log, err)
	return status.Errorf(codes.Internal, "weir: the job server panicked in %s; its log has the cause", method)
}
