// Package registry asks container registries about images, with the user's Docker
// credentials. Only the command line uses it; the server never contacts a registry.
package registry

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"golang.org/x/sync/errgroup"

	"github.com/addon-resolver/addon-resolver/internal/imageref"
)

const concurrency = 8

// Status is what a registry says of an image.
type Status string

// The statuses.
const (
	Present      Status = "present"
	Missing      Status = "missing"
	Unauthorized Status = "unauthorized"
	Unreachable  Status = "unreachable"
)

// Result is the answer for one image. Err is set unless it is present.
type Result struct {
	Status Status
	// Digest is that of the index, for a multi-arch image.
	Digest string
	Err    error
}

// Options say how to ask.
type Options struct {
	// PlainHTTP allows registries without TLS. Those on loopback may always be.
	PlainHTTP bool
	// Timeout bounds the asking about one image.
	Timeout time.Duration
}

// LookUp asks about images, several at a time, and returns the results in order.
// It calls progress, from any goroutine, after each.
func LookUp(ctx context.Context, images []imageref.Ref, options Options, progress func()) []Result {
	results := make([]Result, len(images))
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i, image := range images {
		group.Go(func() error {
			digest, err := digestOf(ctx, image, options)
			results[i] = Result{Status: statusOf(err), Digest: digest, Err: err}
			progress()
			return nil
		})
	}
	_ = group.Wait() // each error is in its result
	return results
}

func digestOf(ctx context.Context, image imageref.Ref, options Options) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, options.Timeout)
	defer cancel()
	var lenient []name.Option
	if options.PlainHTTP {
		lenient = append(lenient, name.Insecure)
	}
	// The name is put together from its parts: this library's parser differs from the kubelet's.
	host, path := image.Location()
	registry, err := name.NewRegistry(host, lenient...)
	if err != nil {
		return "", err
	}
	var reference name.Reference = registry.Repo(path).Tag(image.PulledTag())
	if image.Digest != "" {
		reference = registry.Repo(path).Digest(image.Digest)
	}
	how := []remote.Option{
		remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain),
		remote.WithRetryBackoff(remote.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Steps: 2}),
	}
	// HEAD counts against no pull limit, but not every registry answers it in full.
	descriptor, err := remote.Head(reference, how...)
	if err == nil {
		return descriptor.Digest.String(), nil
	}
	manifest, err := remote.Get(reference, how...)
	if err != nil {
		return "", err
	}
	return manifest.Digest.String(), nil
}

func statusOf(err error) Status {
	refusal, answered := errors.AsType[*transport.Error](err)
	switch {
	case err == nil:
		return Present
	case answered && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden):
		return Unauthorized
	case answered && refusal.StatusCode == http.StatusNotFound && (refusal.Request == nil || refusal.Request.URL.Path != "/v2/"):
		return Missing
	default:
		return Unreachable
	}
}
