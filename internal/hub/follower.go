package hub

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"github.com/addon-resolver/addon-resolver/internal/state"
)

const (
	// absentPeriod is how often a kind whose CRD is absent is looked for.
	absentPeriod = 3 * time.Second
	// The back-off between failed reads of a kind.
	minRetry, maxRetry = 500 * time.Millisecond, 30 * time.Second
)

// A follower is the informer of one kind: client-go's Reflector, writing straight
// into the store. A SharedIndexInformer would keep a second index of every object,
// and would hand over a fresh list one object at a time. Here a list replaces the
// kind in one step, so a snapshot's resource version is true of all of the kind.
type follower struct {
	live     *Live
	kind     state.Kind
	resource resource

	// version is the API version that was last found to be served.
	version atomic.Pointer[string]
	// synced is set once the kind has been read in full, and following while changes arrive.
	synced, following atomic.Bool
}

func (f *follower) run(ctx context.Context) error {
	for retry := minRetry; ctx.Err() == nil; {
		// An API server that is starting has no CRDs yet, which must not read as an empty kind.
		if err := f.live.Probe(ctx); err != nil && !apierrors.IsUnauthorized(err) {
			f.following.Store(false)
			pause(ctx, wait.Jitter(probePeriod, 1))
			continue
		}
		started := time.Now()
		err := f.follow(ctx)
		if errors.Is(err, errAbsent) && f.kind != state.KindCluster {
			f.replace(nil, "")
			pause(ctx, absentPeriod)
			continue
		}
		if f.following.Swap(false) || time.Since(started) > maxRetry {
			retry = minRetry
		}
		if err == nil { // the watch has expired
			err = fmt.Errorf("the watch of %s has ended", f.resource)
		} else if fatal := f.report(err); fatal != nil {
			return fatal
		}
		f.live.loseContact(err)
		pause(ctx, wait.Jitter(retry, 0.5))
		retry = min(2*retry, maxRetry)
	}
	return nil
}

// report logs a failure. It returns those that waiting won't mend, if the hub was never read.
func (f *follower) report(err error) error {
	switch {
	case isCanceled(err):
		return nil
	case errors.Is(err, errAbsent):
		err = fmt.Errorf("%s serves no %s; is it an Open Cluster Management hub?", f.live.host, f.resource)
	case apierrors.IsForbidden(err):
		err = fmt.Errorf("need permission to get, list and watch %s: %w", f.resource, err)
	case apierrors.IsUnauthorized(err):
		err = fmt.Errorf("%s refuses our credentials: %w", f.live.host, err)
	default:
		f.live.options.Log.Warn("reading the hub failed; trying again", "resource", f.resource.String(), "error", err)
		return nil
	}
	if !f.live.store.Current().Ready {
		return err
	}
	f.live.options.Log.Error("reading the hub failed; trying again", "error", err)
	return nil
}

func isCanceled(err error) bool { return errors.Is(err, context.Canceled) }

var errAbsent = errors.New("no version of the kind is served")

// follow lists and watches the first version that is served, until the watch fails.
func (f *follower) follow(ctx context.Context) error {
	for _, version := range f.resource.versions {
		source := listWatch{follower: f, path: f.resource.path(version, state.Key{})}
		err := source.check(ctx)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return err
		}
		f.version.Store(&version)
		lw := &cache.ListWatch{ListWithContextFunc: source.list, WatchFuncWithContext: source.watch}
		options := cache.ReflectorOptions{Name: f.resource.String()}
		return cache.NewReflectorWithOptions(lw, &item{}, reflectorStore{f}, options).ListAndWatchWithContext(ctx)
	}
	// The API server may have restarted since the probe.
	if err := f.live.Probe(ctx); err != nil {
		return err
	}
	return errAbsent
}

func (f *follower) set(key state.Key, record state.Record, resourceVersion string) {
	f.live.store.Update(func(next *state.Snapshot) {
		next.Hub = next.Edit(func(editor *state.Editor) { editor.Set(f.kind, key, record) })
		next.Seen[f.kind] = resourceVersion
	})
}

func (f *follower) replace(records map[state.Key]state.Record, resourceVersion string) {
	f.live.store.Update(func(next *state.Snapshot) {
		next.Hub = next.Edit(func(editor *state.Editor) { editor.Replace(f.kind, records) })
		next.Seen[f.kind] = resourceVersion
		f.synced.Store(true)
		f.following.Store(true)
		next.Ready = true
		for _, other := range f.live.followers {
			next.Ready = next.Ready && other.synced.Load()
		}
	})
}

// A reflectorStore is a follower as a cache.ReflectorStore, whose values are all *item.
type reflectorStore struct{ *follower }

func (s reflectorStore) Add(value any) error { return s.Update(value) }

func (s reflectorStore) Update(value any) error {
	it := value.(*item)
	s.set(it.key(), it.record, it.ResourceVersion)
	return nil
}

func (s reflectorStore) Delete(value any) error {
	it := value.(*item)
	s.set(it.key(), nil, it.ResourceVersion)
	return nil
}

func (s reflectorStore) Replace(values []any, resourceVersion string) error {
	records := make(map[state.Key]state.Record, len(values))
	for _, value := range values {
		it := value.(*item)
		records[it.key()] = it.record
	}
	s.replace(records, resourceVersion)
	return nil
}

func (reflectorStore) Resync() error { return nil }
