package installer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/addon-resolver/addon-resolver/internal/state"
)

// A recordFunc records an Event on an addon's InstallPolicy, which must be in hub.
type recordFunc func(hub *state.Hub, addon, eventType, reason, message string)

// startEvents sends Events until ctx ends. client-go thins them out after 25, so that
// a rollout doesn't double its writes. Each reason is counted apart, so that no
// number of creations hides a removal.
func (in *Installer) startEvents(ctx context.Context) recordFunc {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(record.CorrelatorOptions{
		SpamKeyFunc: func(event *corev1.Event) string { return event.InvolvedObject.Name + "/" + event.Reason },
	}))
	broadcaster.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: in.events})
	recorder := broadcaster.NewRecorder(runtime.NewScheme(), corev1.EventSource{Component: "addon-resolver"})
	_, apiVersion := in.Hub.Path(state.KindInstallPolicy, state.Key{})
	return func(hub *state.Hub, addon, eventType, reason, message string) {
		policy := &corev1.ObjectReference{
			APIVersion: apiVersion, Kind: state.KindInstallPolicy.String(), Name: addon, UID: types.UID(hub.InstallPolicy(addon).UID),
		}
		recorder.Event(policy, eventType, reason, message)
	}
}
