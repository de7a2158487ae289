package client

import "sync"

type pair struct{ cluster, addon string }

type question interface {
	GetCluster() string
	GetAddon() string
}

type answer interface{ GetFingerprint() string }

// answers holds the fingerprint of each pair's last answer, and shows each to the followers.
type answers struct {
	mu        sync.Mutex
	last      map[pair]string
	followers map[*follower]struct{}
}

func newAnswers() *answers {
	return &answers{last: map[pair]string{}, followers: map[*follower]struct{}{}}
}

func (a *answers) note(q question, response answer) {
	fingerprint := response.GetFingerprint()
	if fingerprint == "" {
		return
	}
	p := pair{q.GetCluster(), q.GetAddon()}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.last[p] = fingerprint
	for f := range a.followers {
		f.answered(p, fingerprint)
	}
}

// locked runs change under the lock that also guards every follower's maps.
func (a *answers) locked(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
}
