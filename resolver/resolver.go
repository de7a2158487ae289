package resolver

import "cmp"

// Options configure a [Resolver].
type Options struct {
	// CacheSize is the number of answers to keep. Zero turns the cache off.
	CacheSize int
	// Matching applies where a question names none. The default is [MatchingOCM].
	Matching Matching
}

// Resolver answers questions about hubs. It is safe for concurrent use.
type Resolver struct {
	matching Matching
	cache    *cache
}

// New returns a resolver with an empty cache.
func New(options Options) *Resolver {
	return &Resolver{matching: cmp.Or(options.Matching, MatchingOCM), cache: newCache(options.CacheSize)}
}

// Matching returns the default matching.
func (r *Resolver) Matching() Matching { return r.matching }

// CacheStats returns the counts since New.
func (r *Resolver) CacheStats() CacheStats { return r.cache.stats() }
