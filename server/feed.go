package server

import (
	"context"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/addon-resolver/addon-resolver/internal/state"
	"github.com/addon-resolver/addon-resolver/resolver"
)

// A feed keeps every pair's fingerprint, for as long as anyone watches.
//
// It has no queue. It publishes immutable editions, and each stream sends what
// differs between the edition that it last sent and the latest. So a slow reader
// gets its events coalesced, holds two editions at most, and delays nobody.
type feed struct {
	store    *state.Store
	resolver *resolver.Resolver

	mu      sync.Mutex
	readers int
	latest  *atomic.Pointer[edition]
	stop    context.CancelFunc
}

// An edition is the fingerprints of one moment, by cluster (as namespace) and addon.
type edition struct {
	// complete is false in the empty edition that comes before the first.
	complete     bool
	addons       []string
	fingerprints state.Table[uint64]
	superseded   chan struct{}
}

// subscribe returns where the latest edition is. Call done when it is no longer read.
func (f *feed) subscribe() (latest *atomic.Pointer[edition], done func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.readers++; f.readers == 1 {
		ctx, stop := context.WithCancel(context.Background())
		f.latest, f.stop = &atomic.Pointer[edition]{}, stop
		f.latest.Store(&edition{superseded: make(chan struct{})})
		go f.run(ctx, f.latest)
	}
	return f.latest, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.readers--; f.readers == 0 {
			f.stop()
			f.latest = nil
		}
	}
}

func (f *feed) run(ctx context.Context, latest *atomic.Pointer[edition]) {
	const rest, wakeCost = 4, 20 * time.Microsecond
	before := &state.Hub{}
	f.store.Follow(ctx, rest, func(hub *state.Hub) {
		old := latest.Load()
		next := f.revise(old, before, hub)
		before = hub
		latest.Store(next)
		if next.superseded != old.superseded {
			close(old.superseded)
			// Waking the streams is part of the work that the rest makes up for.
			f.mu.Lock()
			readers := f.readers
			f.mu.Unlock()
			time.Sleep(time.Duration(readers) * wakeCost)
		}
	})
}

// revise returns the edition for hub, given that for before.
// If no fingerprint has changed, it shares old's channel.
func (f *feed) revise(old *edition, before, hub *state.Hub) *edition {
	next := &edition{complete: true, addons: hub.AddonNames(), superseded: old.superseded}
	editor := old.fingerprints.Edit()
	addons := next.addonsSince(old)
	for cluster := range hub.Affected(before) {
		exists := hub.Cluster(cluster) != nil
		for _, addon := range addons {
			var fingerprint uint64
			if exists && (hub.Offers(addon) || hub.Installation(cluster, addon) != nil) {
				if pair, err := f.resolver.Pair(hub, cluster, addon); err == nil {
					fingerprint = pair.Fingerprint()
				}
			}
			if key := (state.Key{Namespace: cluster, Name: addon}); editor.Get(key) != fingerprint {
				editor.Set(key, fingerprint)
			}
		}
	}
	if next.fingerprints = editor.Table; next.fingerprints != old.fingerprints || !old.complete {
		next.superseded = make(chan struct{})
	}
	return next
}

func (e *edition) addonsSince(old *edition) []string {
	if slices.Equal(e.addons, old.addons) {
		return e.addons
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.addons, old.addons))))
}

// since yields the fingerprints that differ from old's, with zero for a pair that
// is gone. An empty cluster or addon stands for all.
func (e *edition) since(old *edition, cluster, addon string) iter.Seq2[state.Key, uint64] {
	changes := e.fingerprints.Since(old.fingerprints)
	if cluster != "" { // look up its few pairs, however many others have changed
		changes = func(yield func(state.Key, uint64) bool) {
			for _, name := range e.addonsSince(old) {
				key := state.Key{Namespace: cluster, Name: name}
				if now := e.fingerprints.Get(key); now != old.fingerprints.Get(key) && !yield(key, now) {
					return
				}
			}
		}
	}
	return func(yield func(state.Key, uint64) bool) {
		for key, fingerprint := range changes {
			if (addon == "" || key.Name == addon) && !yield(key, fingerprint) {
				return
			}
		}
	}
}
