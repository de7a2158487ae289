package hub

import (
	"fmt"
	"unique"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/addon-resolver/addon-resolver/internal/state"
)

// Object is a converted object.
type Object struct {
	Kind state.Kind
	Key  state.Key
	// Record is nil for an object that is of no concern, such as a ManifestWork of no addon.
	Record          state.Record
	UID             string
	ResourceVersion string

	// endsInitialEvents marks the bookmark that closes a watch-list.
	endsInitialEvents bool
}

type metadata struct {
	Name              string            `json:"name"`
	Namespace         string            `json:"namespace"`
	UID               string            `json:"uid"`
	ResourceVersion   string            `json:"resourceVersion"`
	Generation        int64             `json:"generation"`
	DeletionTimestamp string            `json:"deletionTimestamp"`
	Labels            map[string]string `json:"labels"`
	Annotations       map[string]string `json:"annotations"`
}

func (m *metadata) deleting() bool { return m.DeletionTimestamp != "" }

type condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

// conditionStatus returns the status of a condition, or "" if it isn't there.
func conditionStatus(conditions []condition, conditionType string) string {
	for _, c := range conditions {
		if c.Type == conditionType {
			return c.Status
		}
	}
	return ""
}

// A wire is the fields of one kind that matter.
type wire interface {
	meta() *metadata
	record(*converter) state.Record
}

// A converter makes records, and shares those parts of them that are equal.
// The zero converter is ready, and safe for concurrent use.
type converter struct {
	registries    interner[state.Digest, state.Registries]
	rules         interner[state.Digest, state.Rules]
	installations interner[state.Installation, state.Installation]
	works         interner[state.Digest, state.Work]
}

func unmarshal[T any](data []byte, into *T, options ...json.Options) error {
	return json.Unmarshal(data, into, jsontext.AllowDuplicateNames(true), json.JoinOptions(options...))
}

func newWire(kind state.Kind) wire {
	switch kind {
	case state.KindCluster:
		return &clusterWire{}
	case state.KindAddon:
		return &addonWire{}
	case state.KindInstallation:
		return &installationWire{}
	case state.KindConfig:
		return &configWire{}
	case state.KindTemplate:
		return &templateWire{}
	case state.KindPlacement:
		return &placementWire{}
	case state.KindDecision:
		return &decisionWire{}
	case state.KindImagePolicy:
		return &imagePolicyWire{}
	case state.KindInstallPolicy:
		return &installPolicyWire{}
	default:
		return &workWire{}
	}
}

func (c *converter) convert(kind state.Kind, data []byte) (Object, error) {
	w := newWire(kind)
	if err := unmarshal(data, &w); err != nil {
		return Object{}, fmt.Errorf("%s %q: %s", kind, nameIn(data), fieldError(err))
	}
	meta := w.meta()
	if !resourceOf(kind).namespaced {
		meta.Namespace = ""
	}
	// The keys of a hub's addons are a few names over and over.
	key := state.Key{Namespace: unique.Make(meta.Namespace).Value(), Name: unique.Make(meta.Name).Value()}
	return Object{
		Kind: kind, Key: key, Record: w.record(c),
		UID: meta.UID, ResourceVersion: meta.ResourceVersion,
		endsInitialEvents: meta.Annotations[initialEventsEnd] == "true",
	}, nil
}

// nameIn finds the name of an object that can't be converted.
func nameIn(data []byte) state.Key {
	var object struct {
		Metadata struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"metadata"`
	}
	_ = unmarshal(data, &object) // a part of the name is better than none
	return state.Key(object.Metadata)
}
