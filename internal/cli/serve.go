package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"

	"github.com/addon-resolver/addon-resolver/internal/auth"
	"github.com/addon-resolver/addon-resolver/internal/hub"
	"github.com/addon-resolver/addon-resolver/internal/installer"
	"github.com/addon-resolver/addon-resolver/internal/transport"
	"github.com/addon-resolver/addon-resolver/internal/version"
	"github.com/addon-resolver/addon-resolver/resolver"
	"github.com/addon-resolver/addon-resolver/server"
)

func newServe() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Answer over gRPC and REST, from a live hub or from files",
		Example: `  addon-resolver serve --demo
  addon-resolver serve --kubeconfig hub.kubeconfig --installer`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.serve(cmd) },
	}
	flags.add(cmd)
	return cmd
}

func (f *serveFlags) serve(cmd *cobra.Command) (err error) {
	if err := f.check(); err != nil {
		return err
	}
	log := f.logger(cmd)
	options := f.server
	options.Log, options.Registry = log, prometheus.NewRegistry()
	options.Resolver = resolver.New(resolver.Options{CacheSize: f.cacheSize, Matching: resolver.Matching(f.matching)})
	if options.Source, err = f.open(cmd, log); err != nil {
		return err
	}
	certificates, err := f.secure(&options)
	if err != nil {
		return err
	}
	controller, err := f.newInstaller(options)
	if err != nil {
		return err
	}
	s, err := server.New(options)
	if err != nil {
		return err
	}
	ctx, stopSignals := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, os.Interrupt)
	defer stopSignals()
	context.AfterFunc(ctx, stopSignals) // a second signal ends the process at once
	listeners, err := f.listen(ctx)
	if err != nil {
		return err
	}
	f.announce(cmd, log, listeners)

	group, ctx := errgroup.WithContext(ctx)
	// The state and the certificates stay current while the last calls drain.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error {
		defer stopServing()
		return s.Serve(ctx, listeners)
	})
	group.Go(func() error { return options.Source.Run(serving) })
	group.Go(func() error {
		if options.Source.Store().AwaitReady(ctx) == nil {
			transport.PaceCollector() // not sooner, to keep the peak of start-up low
			log.Info("ready", "clusters", len(options.Source.Store().Current().ClusterNames()))
		}
		return nil
	})
	if certificates != nil {
		group.Go(func() error {
			certificates.Run(serving, log)
			return nil
		})
	}
	if controller != nil {
		group.Go(func() error { return controller.Run(ctx) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	log.Info("stopped")
	return nil
}

func (f *serveFlags) logger(cmd *cobra.Command) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.logLevel}
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options))
	if f.logJSON {
		log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
	}
	klog.SetSlogLogger(log)
	return log
}

// secure sets the options' TLS and guard. It returns the certificates, if any, to be kept current.
func (f *serveFlags) secure(options *server.Options) (certificates *auth.Certificates, err error) {
	if f.certFile != "" {
		if certificates, err = auth.LoadCertificates(f.certFile, f.keyFile, f.clientCAFile); err != nil {
			return nil, fmt.Errorf("TLS: %w", err)
		}
		options.TLS = certificates.TLSConfig()
	}
	if !f.authenticate {
		return certificates, nil
	}
	config, err := f.restConfig()
	if err != nil {
		return nil, fmt.Errorf("--auth kubernetes: %w", err)
	}
	f.auth.Log, f.auth.ClientCA = options.Log, certificates.ClientCA()
	options.Guard, err = auth.NewGuard(config, f.auth)
	return certificates, err
}

// newInstaller returns nil if the installer is off.
func (f *serveFlags) newInstaller(options server.Options) (*installer.Installer, error) {
	live, isLive := options.Source.(*hub.Live)
	if !f.install || !isLive {
		return nil, nil
	}
	config, err := f.restConfig()
	if err != nil {
		return nil, err
	}
	settings := f.installer
	settings.Hub, settings.Resolver, settings.Log, settings.Registry = live, options.Resolver, options.Log, options.Registry
	if settings.LeaseNamespace == "" {
		if settings.LeaseNamespace, _, err = f.clientConfig().Namespace(); err != nil {
			return nil, err
		}
	}
	return installer.New(config, settings)
}

func (f *serveFlags) listen(ctx context.Context) (listeners server.Listeners, err error) {
	for _, l := range []struct {
		flag, address string
		listener      *net.Listener
	}{{"--grpc-addr", f.grpcAddr, &listeners.GRPC}, {"--http-addr", f.httpAddr, &listeners.HTTP}, {"--metrics-addr", f.metricsAddr, &listeners.Metrics}} {
		if l.address == "" && l.listener == &listeners.Metrics {
			continue
		}
		if *l.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", l.address); err != nil {
			return listeners, fmt.Errorf("%s: %w", l.flag, err)
		}
	}
	return listeners, nil
}

func (f *serveFlags) announce(cmd *cobra.Command, log *slog.Logger, listeners server.Listeners) {
	attributes := []slog.Attr{
		slog.String("version", version.String()), slog.String("grpc", listeners.GRPC.Addr().String()), slog.String("http", listeners.HTTP.Addr().String()),
	}
	if listeners.Metrics != nil {
		attributes = append(attributes, slog.String("metrics", listeners.Metrics.Addr().String()))
	}
	log.LogAttrs(cmd.Context(), slog.LevelInfo, "listening", attributes...)
	if f.demo && f.certFile == "" && !f.authenticate {
		fmt.Fprintf(cmd.OutOrStdout(), "\nServing the demo hub. Open http://%s/ or try:\n\n  curl 'http://%[1]s/v1/clusters/edge-1/addons/agent/image?image=quay.io/ocm/agent:v1'\n\n", listeners.HTTP.Addr())
	}
}
