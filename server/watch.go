package server

import (
	"context"

	"google.golang.org/grpc"

	apiv1 "github.com/addon-resolver/addon-resolver/api/v1"
	"github.com/addon-resolver/addon-resolver/internal/hub"
)

func (s *resolverService) Watch(request *apiv1.WatchRequest, stream grpc.ServerStreamingServer[apiv1.WatchResponse]) error {
	if !s.source.Store().Current().Ready {
		return hub.ErrNotReady
	}
	latest, done := s.feed.subscribe()
	defer done()

	for sent := (&edition{}); ; {
		current := latest.Load()
		if current.complete {
			if err := sendChanges(stream, request, sent, current); err != nil {
				return err
			}
			sent = current
		}
		select {
		case <-current.superseded:
		case <-stream.Context().Done():
			return context.Cause(stream.Context())
		}
	}
}

// sendChanges holds each event back until the next is known, so that the last of a stream's first ones can be marked.
func sendChanges(stream grpc.ServerStreamingServer[apiv1.WatchResponse], request *apiv1.WatchRequest, sent, current *edition) error {
	var held *apiv1.WatchResponse
	for key, fingerprint := range current.since(sent, request.GetCluster(), request.GetAddon()) {
		if held != nil {
			if err := stream.Send(held); err != nil {
				return err
			}
		}
		held = &apiv1.WatchResponse{Cluster: key.Namespace, Addon: key.Name, Gone: fingerprint == 0}
		if fingerprint != 0 {
			held.Fingerprint = fingerprintText(fingerprint)
		}
	}
	if !sent.complete {
		if held == nil {
			held = &apiv1.WatchResponse{}
		}
		held.Synced = true
	}
	if held == nil {
		return nil
	}
	return stream.Send(held)
}
