package resolver

import (
	"cmp"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/addon-resolver/addon-resolver/internal/state"
)

// Options configure a [Resolver].
type Options struct {
	// CacheSize is the number of answers to keep. Zero turns the cache off.
	CacheSize int
	// Matching applies where a question names none. The default is [MatchingOCM].
	Matching Matching
}

// Resolver answers questions about hubs. It is safe for concurrent use.
type Resolver struct {
	matching                Matching
	cache                   *lru.Cache[cacheKey, *outcome]
	hits, misses, evictions atomic.Uint64
}

// A cacheKey holds all that an outcome depends on, by content. So no entry is ever
// stale, and clusters with the same rules share theirs.
type cacheKey struct {
	overrides, config, annotation state.Digest
	matching                      Matching
	image, version                string
}

// New returns a resolver with an empty cache.
func New(options Options) *Resolver {
	r := &Resolver{matching: cmp.Or(options.Matching, MatchingOCM)}
	if options.CacheSize > 0 {
		r.cache, _ = lru.New[cacheKey, *outcome](options.CacheSize) // fails only for a size under 1
	}
	return r
}

// Matching returns the default matching.
func (r *Resolver) Matching() Matching { return r.matching }

// CacheStats counts the work of the cache.
type CacheStats struct {
	Hits, Misses, Evictions uint64
	Entries                 int
}

// CacheStats returns the counts since New.
func (r *Resolver) CacheStats() CacheStats {
	stats := CacheStats{Hits: r.hits.Load(), Misses: r.misses.Load(), Evictions: r.evictions.Load()}
	if r.cache != nil {
		stats.Entries = r.cache.Len()
	}
	return stats
}

func (r *Resolver) cached(key cacheKey) *outcome {
	if r.cache != nil {
		if found, ok := r.cache.Get(key); ok {
			r.hits.Add(1)
			return found
		}
	}
	r.misses.Add(1)
	return nil
}

func (r *Resolver) remember(key cacheKey, result *outcome) {
	if r.cache != nil && r.cache.Add(key, result) {
		r.evictions.Add(1)
	}
}
