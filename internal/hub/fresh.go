package hub

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/addon-resolver/addon-resolver/internal/state"
)

// MaxWait is how long a question waits for the state to catch up with its caller.
const MaxWait = 5 * time.Second

// The errors of [Source.Await].
var (
	ErrNotReady   = errors.New("the hub has not been read in full yet; try again")
	ErrBehind     = errors.New("this replica is behind the caller")
	ErrBadVersion = errors.New("a resource version must be a positive integer, as in metadata.resourceVersion")
)

// Held is the objects that a caller holds. Either version may be empty.
type Held struct {
	Cluster, Addon               string
	ClusterVersion, AddonVersion string
}

// Await implements [Source]. Files have nothing to wait for.
func (f *Files) Await(context.Context, Held) (*state.Hub, error) { return f.store.Current().Hub, nil }

// Await implements [Source].
//
// It compares the caller's versions with how far each kind has been read, not with
// one object's version. So an object that was deleted, or made again, is no special case.
func (l *Live) Await(ctx context.Context, held Held) (*state.Hub, error) {
	snapshot := l.store.Current()
	if !snapshot.Ready {
		return nil, ErrNotReady
	}
	if held.ClusterVersion == "" && held.AddonVersion == "" {
		return snapshot.Hub, nil
	}
	for _, version := range [...]string{held.ClusterVersion, held.AddonVersion} {
		if version != "" && (len(version) > 64 || !reached(version, version)) {
			return nil, fmt.Errorf("%.64q: %w", version, ErrBadVersion)
		}
	}
	if _, lagging := l.lag(snapshot, held); !lagging {
		return snapshot.Hub, nil
	}

	wait := MaxWait
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)*9/10) // so that the caller still hears why
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for ; ; snapshot = l.store.Current() {
		behind, lagging := l.lag(snapshot, held)
		switch {
		case !lagging:
			return snapshot.Hub, nil
		case behind.unconfirmed && l.confirm(ctx, snapshot, behind):
			continue
		}
		select {
		case <-snapshot.Advanced():
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: it has not yet seen the caller's version of %s %q; try again", ErrBehind, behind.kind, behind.key)
		}
	}
}

// reached reports whether seen is the wanted resource version or a later one.
func reached(seen, wanted string) bool {
	if wanted == "" {
		return true
	}
	order, err := resourceversion.CompareResourceVersion(seen, wanted)
	return err == nil && order >= 0
}

// A laggard is an object that may be older here than the caller has seen it.
type laggard struct {
	kind state.Kind
	key  state.Key
	// specHash is what the addon's status says of a config or template.
	specHash string
	// unconfirmed is set where only the API server can tell.
	unconfirmed bool
}

func (l *Live) lag(s *state.Snapshot, held Held) (laggard, bool) {
	if !reached(s.Seen[state.KindCluster], held.ClusterVersion) {
		return laggard{kind: state.KindCluster, key: state.Key{Name: held.Cluster}}, true
	}
	if !reached(s.Seen[state.KindInstallation], held.AddonVersion) {
		return laggard{kind: state.KindInstallation, key: state.Key{Namespace: held.Cluster, Name: held.Addon}}, true
	}
	mca := s.Installation(held.Cluster, held.Addon)
	if mca == nil {
		return laggard{}, false
	}
	// A config that is missing is not waited for: the answer is an error, at once.
	if config := s.Config(mca.Config.Key); config != nil {
		if behind, lagging := l.configLag(s, held, state.KindConfig, config.Revision, mca.Config); lagging {
			return behind, true
		}
	}
	if template := s.Template(mca.Template.Key); template != nil {
		return l.configLag(s, held, state.KindTemplate, template.Revision, mca.Template)
	}
	return laggard{}, false
}

// configLag compares our config or template with what the addon's status says of it.
// Generations alone won't do: a config that is deleted and made again starts at 1.
func (l *Live) configLag(s *state.Snapshot, held Held, kind state.Kind, ours state.Revision, status state.ConfigReference) (laggard, bool) {
	behind := laggard{kind: kind, key: status.Key, specHash: status.SpecHash}
	switch {
	case held.AddonVersion != "" && reached(ours.ResourceVersion, held.AddonVersion):
		// Ours was written after that status. All custom resources share one etcd, and so one clock.
		return behind, false
	case ours.Generation < status.ObservedGeneration:
		return behind, true
	case held.AddonVersion == "" || status.SpecHash == "":
		return behind, false
	}
	// Ours may still be of an earlier life. The spec hash would tell, but depends on
	// OCM's version. So ask the API server, once for each hash and version of ours.
	known, _ := l.confirmations.Get(behind)
	if known.version != ours.ResourceVersion && !reached(known.addonsSeen, held.AddonVersion) {
		behind.unconfirmed = true
		return behind, true
	}
	return behind, !reached(s.Seen[kind], known.version)
}

// confirm asks the API server for a config's version, and reports whether that
// settled anything. With the API server away, the generation has to do.
func (l *Live) confirm(ctx context.Context, s *state.Snapshot, behind laggard) bool {
	known := confirmation{addonsSeen: s.Seen[state.KindInstallation]}
	if l.Contact().Current {
		object, err := l.Read(ctx, l.client, behind.kind, behind.key)
		if err != nil && (ctx.Err() != nil || apierrors.IsNotFound(err)) {
			return false // its deletion is on the way
		}
		known.version = object.ResourceVersion
	}
	behind.unconfirmed = false
	l.confirmations.Add(behind, known)
	return true
}

// A confirmation is a config's version at a time when every ManagedClusterAddOn up to addonsSeen was written.
type confirmation struct{ addonsSeen, version string }
