package server

import (
	"context"
	"errors"
	"runtime/debug"
	"sync"
	"time"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"google.golang.org/grpc"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
)

type originFunc func(ctx context.Context, withCredentials bool) origin

// interceptors returns what every call passes, from the network and from the gateway alike.
func (s *Server) interceptors(originOf originFunc) []grpc.ServerOption {
	onPanic := recovery.WithRecoveryHandler(func(value any) error {
		s.options.Log.Error("recovered from a panic", "panic", value, "stack", string(debug.Stack()))
		return toStatus(errPanic)
	})
	return []grpc.ServerOption{
		grpc.ForceServerCodecV2(newCodec()),
		grpc.ChainUnaryInterceptor(s.metrics.calls.unary, recovery.UnaryServerInterceptor(onPanic), s.gate.unary(originOf)),
		grpc.ChainStreamInterceptor(s.metrics.calls.stream, recovery.StreamServerInterceptor(onPanic), s.gate.stream(originOf)),
	}
}

func (g *gate) unary(originOf originFunc) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, err error) {
		if info.FullMethod == healthv1.Health_Check_FullMethodName {
			return handler(ctx, request) // as open as /readyz: the kubelet has no credentials
		}
		caller, _, err := g.admit(ctx, originOf(ctx, g.guard != nil))
		switch {
		case err != nil:
		case isBatch(info.FullMethod):
			ctx = context.WithValue(ctx, callerContextKey{}, caller)
		default:
			err = g.authorize(ctx, caller, accessFor(info.FullMethod, request))
		}
		if err == nil {
			response, err = handler(ctx, request)
		}
		return response, toStatus(err)
	}
}

func (g *gate) stream(originOf originFunc) grpc.StreamServerInterceptor {
	return func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		from := originOf(stream.Context(), g.guard != nil)
		_, used, err := g.admit(stream.Context(), from)
		if err != nil {
			return toStatus(err)
		}
		defer used.streams.Add(-1)
		if open := used.streams.Add(1); g.streams > 0 && open > int64(g.streams) {
			return toStatus(overLimit("open streams for each caller (--caller-streams); filter fewer streams less narrowly", g.streams))
		}

		ctx, end := context.WithCancelCause(stream.Context())
		defer end(nil)
		defer context.AfterFunc(g.stopping, func() { end(errStopping) })()
		guarded := &guardedStream{ServerStream: stream, ctx: ctx, end: end, gate: g, from: from, method: info.FullMethod}
		err = handler(service, guarded)
		if cause := context.Cause(ctx); cause != nil {
			err = cause
		}
		return toStatus(err)
	}
}

// A guardedStream checks each request that it receives, and the first one again
// for as long as it lasts: a token may expire, and a binding be deleted.
type guardedStream struct {
	grpc.ServerStream
	ctx      context.Context
	end      context.CancelCauseFunc
	gate     *gate
	from     origin
	method   string
	rechecks sync.Once
	admitted bool
}

func (s *guardedStream) Context() context.Context { return s.ctx }

func (s *guardedStream) RecvMsg(request any) error {
	if err := s.ServerStream.RecvMsg(request); err != nil || s.gate.guard == nil {
		return err
	}
	access := accessFor(s.method, request)
	check := func() error {
		caller, err := s.gate.guard.Authenticate(s.ctx, s.from.Credentials)
		if err != nil {
			return err
		}
		return s.gate.authorize(s.ctx, caller, access)
	}
	if err := check(); err != nil {
		return err
	}
	s.rechecks.Do(func() {
		s.admitted = true
		go s.recheck(check)
	})
	return nil
}

func (s *guardedStream) recheck(check func() error) {
	for ticks := time.Tick(max(s.gate.guard.TTL()/4, 100*time.Millisecond)); ; {
		select {
		case <-ticks:
			if err := check(); err != nil {
				s.end(err)
			}
		case <-s.ctx.Done():
			return
		}
	}
}

func (s *guardedStream) SendMsg(response any) error {
	if s.gate.guard != nil && !s.admitted {
		return errors.New("a stream has answered before its request was checked")
	}
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	return s.ServerStream.SendMsg(response)
}
