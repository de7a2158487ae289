package e2e

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apiv1 "github.com/addon-resolver/addon-resolver/api/v1"
	"github.com/addon-resolver/addon-resolver/internal/testbed"
	kit "github.com/addon-resolver/addon-resolver/internal/testkit"
)

// A balancer sends Watch to one replica and all other calls to another, as round_robin may.
type balancer struct {
	address             string
	watching, answering atomic.Pointer[testbed.Service]
	watches             atomic.Int64
}

func startBalancer(t *testing.T) *balancer {
	b, h2c := &balancer{}, &http.Protocols{}
	h2c.SetUnencryptedHTTP2(true)
	server := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Transport: &http.Transport{Protocols: h2c},
		ErrorLog:  slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		Rewrite: func(r *httputil.ProxyRequest) {
			replica := b.answering.Load()
			if r.In.URL.Path == apiv1.ResolverService_Watch_FullMethodName {
				replica = b.watching.Load()
			}
			r.SetURL(&url.URL{Scheme: "http", Host: replica.GRPC})
		},
		ModifyResponse: func(r *http.Response) error {
			if r.Request.URL.Path == apiv1.ResolverService_Watch_FullMethodName {
				b.watches.Add(1)
			}
			return nil
		},
	})
	server.Config.Protocols = h2c
	server.Start()
	t.Cleanup(server.Close)
	b.address = server.Listener.Addr().String()
	return b
}

func (b *balancer) route(watching, answering *testbed.Service) {
	b.watching.Store(watching)
	b.answering.Store(answering)
}

func TestExampleManager(t *testing.T) {
	t.Parallel()
	hub := startHub(t, testbed.V1alpha1)
	hub.Apply(t, cluster("edge"), kit.Addon("hello"), kit.Installation("edge/hello"))
	first, b := serve(t, "--kubeconfig", hub.Kubeconfig), startBalancer(t)
	b.route(first, first)
	manager := testbed.Start(t, exec.Command(build(t, "examples/addon-manager"), "--kubeconfig", hub.Kubeconfig, "--server", b.address, "--plaintext"))
	triggers := func() int { return strings.Count(manager.Log(), "triggered") }
	imageField := regexp.MustCompile(`"image":"(.*?)"|$`)
	deployed := func() string {
		return string(imageField.FindSubmatch(kit.Must(hub.Get(t, "ManifestWork", "edge/addon-hello-deploy-0").MarshalJSON()))[1])
	}

	for _, step := range []struct{ what, apply, want string }{
		{"at first", "", publicImage},
		{"an annotation", cluster("edge", mirrorTo("a.example.com")), mirrored("a.example.com")},
		{"a config", kit.Config("edge/own", "quay.io=b.example.com") + kit.Installation("edge/hello", "edge/own"), mirrored("b.example.com")},
		{"an edited config", kit.Config("edge/own", "quay.io=c.example.com"), mirrored("c.example.com")},
		{"a policy", kit.ImagePolicy("pin", pinToV2), "c.example.com/ocm/agent:v2"},
	} {
		hub.Apply(t, step.apply)
		kit.Eventually(t, step.what, step.want, deployed)
	}

	proxy := hub.StartProxy(t)
	lagging, second := serve(t, "--kubeconfig", proxy.Kubeconfig), serve(t, "--kubeconfig", hub.Kubeconfig)
	first.Stop(t)
	before, watches := triggers(), b.watches.Load()
	hub.Apply(t, cluster("edge", mirrorTo("a.example.com"), "labels: {render: again}"))
	manager.AwaitLog(t, "watching failed")
	failures := strings.Count(manager.Log(), "rendering failed")
	kit.Eventually(t, "a rendering has failed", true, func() bool { return strings.Count(manager.Log(), "rendering failed") > failures })
	kit.Throughout(t, time.Second, "without the service", "c.example.com/ocm/agent:v2", deployed)

	b.route(second, lagging)
	kit.Eventually(t, "the manager watches another replica", true, func() bool { return b.watches.Load() > watches })
	kit.Throughout(t, time.Second, "triggers after the move", before, triggers)

	proxy.Lag("imagepolicies", 2*time.Second)
	hub.Apply(t, kit.ImagePolicy("pin", strings.Replace(pinToV2, "v2", "v3", 1)))
	kit.Eventually(t, "announced by one replica, and answered by one that lags", "c.example.com/ocm/agent:v3", deployed)
	if triggers() < before+2 {
		t.Errorf("%d triggers, so the replica didn't lag", triggers()-before)
	}
	manager.Stop(t)
}
