// Command addon-manager is a small addon manager that takes its agent's image from
// addon-resolver. For each ManagedClusterAddOn named "hello" it writes a ManifestWork.
//
//	go run ./examples/addon-manager --kubeconfig hub.kubeconfig --server 127.0.0.1:8081 --plaintext
package main

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/addon-resolver/addon-resolver/api/client"
)

func main() {
	if err := run(); err != nil {
		slog.Error("stopped", "error", err)
		os.Exit(1)
	}
}

func run() error {
	var dial client.Config
	kubeconfig := flag.String("kubeconfig", "", "the hub's kubeconfig (default: in-cluster)")
	server := flag.String("server", "addon-resolver.addon-resolver.svc:8081", "the gRPC address of addon-resolver")
	flag.StringVar(&dial.CAFile, "ca-file", "", "the roots of its certificate")
	flag.StringVar(&dial.TokenFile, "token-file", "", "a bearer token, such as "+client.ServiceAccountTokenFile)
	flag.BoolVar(&dial.Plaintext, "plaintext", false, "no TLS")
	flag.Parse()

	config, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	if err != nil {
		return err
	}
	config.QPS, config.Burst = 50, 100
	resolver, err := client.Dial(*server, dial)
	if err != nil {
		return err
	}
	defer resolver.Close()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	// These two calls are all that a manager needs of addon-resolver.
	m := newManager(config, client.ImageValues[valuesFunc](resolver, "image", agentImage))
	go resolver.Follow(ctx, addonName, m.Trigger)
	return m.run(ctx)
}
