package server

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	apiv1 "github.com/addon-resolver/addon-resolver/api/v1"
	"github.com/addon-resolver/addon-resolver/internal/auth"
)

const (
	maxCallers = 1 << 16
	// maxNameLength is the limit of Kubernetes on a name. A longer one is not worth a review.
	maxNameLength = 253
)

// A gate lets a call in, or not: who asks, whether they may, and how much.
type gate struct {
	guard         *auth.Guard
	rate, streams int
	usage         *lru.Cache[callerKey, *usage]
	// stopping ends when the streams must.
	stopping context.Context
}

// A callerKey is a user or, without authentication, an address.
type callerKey struct {
	user    string
	address netip.Addr
}

type usage struct {
	calls   *rate.Limiter
	streams atomic.Int64
}

func newGate(stopping context.Context, options Options) *gate {
	usage, _ := lru.New[callerKey, *usage](maxCallers) // fails only for a size under 1
	return &gate{guard: options.Guard, rate: options.CallerRate, streams: options.CallerStreams, usage: usage, stopping: stopping}
}

// admit authenticates a call and counts it. The caller is nil if there is no guard.
func (g *gate) admit(ctx context.Context, from origin) (caller *auth.Caller, used *usage, err error) {
	key := callerKey{address: from.address}
	if g.guard != nil {
		if caller, err = g.guard.Authenticate(ctx, from.Credentials); err != nil {
			return nil, nil, err
		}
		key = callerKey{user: caller.Name()}
	}
	used, known := g.usage.Get(key)
	if !known {
		used = &usage{calls: rate.NewLimiter(rate.Limit(g.rate), 2*g.rate)}
		if raced, lost, _ := g.usage.PeekOrAdd(key, used); lost {
			used = raced
		}
	}
	if g.rate > 0 && !used.calls.Allow() {
		return nil, nil, overLimit("calls a second for each caller (--caller-rate); slow down, or use ResolveImages", g.rate)
	}
	return caller, used, nil
}

// authorize checks an access, if there is a guard.
func (g *gate) authorize(ctx context.Context, caller *auth.Caller, access auth.Access) error {
	switch {
	case len(access.Cluster) > maxNameLength || len(access.Addon) > maxNameLength:
		return invalid("cluster, addon", overLimit("bytes in a name", maxNameLength))
	case g.guard == nil:
		return nil
	case caller == nil:
		return errors.New("a call has bypassed authentication")
	}
	return g.guard.Authorize(ctx, caller, access)
}

// A pairRequest is about one cluster and addon, or about all where it names none.
type pairRequest interface {
	GetCluster() string
	GetAddon() string
}

// accessFor says what a request needs. Whatever isn't known to be a question about
// one pair needs a cluster-wide grant, so a new RPC can't be left open.
func accessFor(method string, request any) auth.Access {
	pair, isPair := request.(pairRequest)
	switch {
	case isPair && strings.HasPrefix(method, resolverMethods):
		return auth.Access{Verb: auth.Get, Cluster: pair.GetCluster(), Addon: pair.GetAddon()}
	case strings.HasPrefix(method, "/grpc."): // reflection and health
		return auth.Access{Verb: auth.Get}
	default:
		return auth.Access{Verb: auth.List}
	}
}

const resolverMethods = "/addonresolver.v1.ResolverService/"

// callerContextKey carries the caller to ResolveImages, which checks each item itself.
type callerContextKey struct{}

func isBatch(method string) bool { return method == apiv1.ResolverService_ResolveImages_FullMethodName }
