// Package installer creates and removes ManagedClusterAddOns as ShouldInstall
// says, for each addon that has an InstallPolicy. It decides nothing itself. What
// it adds is caution: a Lease, a grace period, and a live read before each removal.
package installer

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/addon-resolver/addon-resolver/internal/hub"
	"github.com/addon-resolver/addon-resolver/resolver"
)

const (
	leaseName = "addon-resolver-installer"
	// Workers is how many writes are under way at once.
	Workers        = 8
	requestTimeout = 30 * time.Second
)

// Options configure an [Installer]. All but DryRun are needed.
type Options struct {
	Hub      *hub.Live
	Resolver *resolver.Resolver
	Log      *slog.Logger
	Registry prometheus.Registerer
	// DryRun logs what would be done, and writes nothing, not even the Lease.
	DryRun bool
	// Grace is how long the answer must have been REMOVE before a removal.
	Grace time.Duration
	// QPS is the rate of requests to the API server.
	QPS            float32
	LeaseNamespace string
	LeaseDuration  time.Duration
}

// Installer is the install controller.
type Installer struct {
	Options
	client *rest.RESTClient
	// The Lease and the Events have clients of their own, so that a long queue can't starve them.
	leases coordinationclient.LeasesGetter
	events coreclient.EventInterface

	operations *prometheus.CounterVec
	failing    prometheus.Gauge
	leading    prometheus.Gauge
}

// New returns an installer that writes to the API server of config.
func New(config *rest.Config, options Options) (*Installer, error) {
	config = rest.CopyConfig(config)
	config.Timeout, config.WarningHandler = requestTimeout, rest.NoWarnings{}
	config.QPS, config.Burst = options.QPS, max(int(options.QPS), 1)
	client, err := hub.NewRESTClient(config)
	if err != nil {
		return nil, err
	}
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	config.QPS, config.Burst, config.Timeout = 10, 10, options.LeaseDuration/3
	leases, err := coordinationclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}

	factory := promauto.With(prometheus.WrapRegistererWithPrefix("addon_resolver_installer_", options.Registry))
	in := &Installer{
		Options: options, client: client, leases: leases, events: core.Events(""),
		operations: factory.NewCounterVec(prometheus.CounterOpts{Name: "operations_total", Help: "Creations and removals of addons."}, []string{"action", "result"}),
		failing:    factory.NewGauge(prometheus.GaugeOpts{Name: "failing", Help: "Addons on clusters whose creation or removal is being refused."}),
		leading:    factory.NewGauge(prometheus.GaugeOpts{Name: "leader", Help: "1 on the replica that acts."}),
	}
	for _, action := range []string{create, remove} {
		in.operations.WithLabelValues(action, "success")
		in.operations.WithLabelValues(action, "failure")
	}
	return in, nil
}

// Run acts whenever this replica holds the Lease, until ctx ends.
func (in *Installer) Run(ctx context.Context) error {
	if in.Hub.Store().AwaitReady(ctx) != nil {
		return nil // ctx has ended
	}
	if in.DryRun {
		in.lead(ctx)
		return nil
	}
	host, _ := os.Hostname() // the random part alone is unique
	var term sync.Mutex
	election := leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: in.LeaseNamespace, Name: leaseName},
			Client:     in.leases,
			LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + rand.Text()},
		},
		LeaseDuration: in.LeaseDuration, RenewDeadline: in.LeaseDuration * 2 / 3, RetryPeriod: in.LeaseDuration / 7,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(ctx context.Context) {
				term.Lock() // the last term may still be winding up
				defer term.Unlock()
				in.lead(ctx)
			},
			OnStoppedLeading: func() {},
		},
	}
	// Losing the Lease ends a term, not the process: this replica goes on serving.
	for ctx.Err() == nil {
		elector, err := leaderelection.NewLeaderElector(election)
		if err != nil {
			return err
		}
		elector.Run(ctx)
	}
	term.Lock()
	defer term.Unlock()
	return nil
}
