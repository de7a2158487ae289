package hub

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/addon-resolver/addon-resolver/internal/state"
)

const (
	probePeriod  = time.Second
	probeTimeout = 5 * time.Second
)

// LiveOptions configure a [Live].
type LiveOptions struct {
	// Works turns on the watch of addons' ManifestWorks.
	Works bool
	// SyncTimeout bounds the first read of the hub.
	SyncTimeout time.Duration
	Log         *slog.Logger
}

// Live is a hub followed through its API server. It needs only get, list and watch.
type Live struct {
	options   LiveOptions
	host      string
	client    *rest.RESTClient
	store     *state.Store
	converter converter
	followers []*follower
	// confirmations saves asking about a config again for each cluster that shares it.
	confirmations *lru.Cache[laggard, confirmation]

	mu       sync.Mutex
	contact  Contact
	probeErr error
}

// NewLive prepares to follow a hub. Nothing is sent before Run.
func NewLive(config *rest.Config, options LiveOptions) (*Live, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // ten watches and a probe; the API server's own fairness covers the rest
	config.WarningHandler = rest.NoWarnings{}
	client, err := NewRESTClient(config)
	if err != nil {
		return nil, err
	}
	confirmations, err := lru.New[laggard, confirmation](1 << 14)
	if err != nil {
		return nil, err
	}
	live := &Live{options: options, host: config.Host, client: client, store: state.NewStore(), confirmations: confirmations}
	for kind := range state.Kinds {
		if kind != state.KindWork || options.Works {
			live.followers = append(live.followers, &follower{live: live, kind: kind, resource: resourceOf(kind)})
		}
	}
	return live, nil
}

// NewRESTClient returns a client for raw JSON at any path, which reads the API server's errors.
func NewRESTClient(config *rest.Config) (*rest.RESTClient, error) {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	config = rest.CopyConfig(config)
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return rest.UnversionedRESTClientFor(config)
}

// Store implements [Source].
func (l *Live) Store() *state.Store { return l.store }

// Contact implements [Source].
func (l *Live) Contact() Contact {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.contact
}

// Run implements [Source]. It fails if a kind is forbidden, or the first read
// takes too long. After that it outlasts any outage.
func (l *Live) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, f := range l.followers {
		group.Go(func() error { return f.run(ctx) })
	}
	group.Go(func() error { return l.awaitSync(ctx) })
	group.Go(func() error {
		// A refused connection never reaches a watch's error handler, and a silent
		// one takes most of a minute to. So ask.
		for {
			asked := time.Now()
			l.observe(asked, l.Probe(ctx))
			if !pause(ctx, probePeriod) {
				return nil
			}
		}
	})
	return group.Wait()
}

// Probe asks whether the API server is ready. On a hub that hides its health, any
// answer of the API server's own shows that it is there.
func (l *Live) Probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var code int
	err := l.client.Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).StatusCode(&code).Error()
	if code == http.StatusForbidden || code == http.StatusNotFound {
		return nil
	}
	return err
}

// observe notes the result of a probe. There is contact only while every kind is being watched too.
func (l *Live) observe(asked time.Time, probeErr error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.probeErr = probeErr
	if probeErr != nil {
		l.loseContactLocked(probeErr)
		return
	}
	for _, f := range l.followers {
		if !f.following.Load() {
			return
		}
	}
	if !l.contact.Current {
		l.contact.Since = time.Now()
		if !l.contact.Last.IsZero() {
			l.options.Log.Info("in contact with the API server again")
		}
	}
	l.contact.Current, l.contact.Last = true, asked
}

func (l *Live) loseContact(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.loseContactLocked(cause)
}

func (l *Live) loseContactLocked(cause error) {
	if l.contact.Current && !isCanceled(cause) {
		l.options.Log.Warn("lost contact with the API server; answering from the last state", "error", cause)
	}
	l.contact.Current = false
}

func (l *Live) awaitSync(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, l.options.SyncTimeout)
	defer cancel()
	switch err := l.store.AwaitReady(limited); {
	case err == nil:
		l.observe(time.Now(), nil)
	case ctx.Err() == nil:
		return l.syncError()
	}
	return nil
}

func (l *Live) syncError() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.probeErr != nil {
		return fmt.Errorf("the API server at %s was not ready within %s: %w", l.host, l.options.SyncTimeout, l.probeErr)
	}
	var waiting []string
	for _, f := range l.followers {
		if !f.synced.Load() {
			waiting = append(waiting, f.resource.String())
		}
	}
	return fmt.Errorf("could not read %s within %s; on a large hub raise --sync-timeout, and behind a proxy that drops "+
		"watch bookmarks set KUBE_FEATURE_WatchListClient=false", strings.Join(waiting, ", "), l.options.SyncTimeout)
}

// Path returns the URL path and the apiVersion of an object, in the version that
// the hub serves. A key without a name gives its collection.
func (l *Live) Path(kind state.Kind, key state.Key) (path, apiVersion string) {
	r := resourceOf(kind)
	version := r.versions[0]
	if served := l.followers[kind].version.Load(); served != nil {
		version = *served
	}
	return r.path(version, key), r.group + "/" + version
}

// Read gets one object from the API server through client, not from the store.
func (l *Live) Read(ctx context.Context, client rest.Interface, kind state.Kind, key state.Key) (Object, error) {
	path, _ := l.Path(kind, key)
	data, err := body(client.Get().AbsPath(path).Do(ctx))
	if err != nil {
		return Object{}, err
	}
	return l.converter.convert(kind, data)
}

// body returns a response's body, or the error that the API server put in it.
func body(result rest.Result) ([]byte, error) {
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}

// pause waits for a while, and reports whether ctx has lasted.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
