package state

import "cmp"

// Kind is a kind of hub object.
type Kind uint8

// The kinds that a [Hub] holds. Each has one record type.
const (
	KindCluster       Kind = iota // [Cluster]
	KindAddon                     // [Addon]
	KindInstallation              // [Installation]
	KindConfig                    // [Config]
	KindTemplate                  // [Template]
	KindPlacement                 // [Placement]
	KindDecision                  // [Decision]
	KindImagePolicy               // [ImagePolicy]
	KindInstallPolicy             // [InstallPolicy]
	KindWork                      // [Work]

	// Kinds is their number, to range over.
	Kinds
)

// String returns the kind's name in Kubernetes.
func (k Kind) String() string {
	return [Kinds]string{
		KindCluster:       "ManagedCluster",
		KindAddon:         "ClusterManagementAddOn",
		KindInstallation:  "ManagedClusterAddOn",
		KindConfig:        "AddOnDeploymentConfig",
		KindTemplate:      "AddOnTemplate",
		KindPlacement:     "Placement",
		KindDecision:      "PlacementDecision",
		KindImagePolicy:   "ImagePolicy",
		KindInstallPolicy: "InstallPolicy",
		KindWork:          "ManifestWork",
	}[k]
}

// Key names an object of a known kind. Cluster-scoped ones have no namespace.
type Key struct {
	Namespace string
	Name      string
}

func (k Key) String() string {
	if k.Namespace == "" {
		return k.Name
	}
	return k.Namespace + "/" + k.Name
}

// Compare orders keys by namespace, then name.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Namespace, other.Namespace), cmp.Compare(k.Name, other.Name))
}

// Record is what is kept of one object.
type Record interface {
	Kind() Kind
}

// Kind implements [Record].
func (*Cluster) Kind() Kind { return KindCluster }

// Kind implements [Record].
func (*Addon) Kind() Kind { return KindAddon }

// Kind implements [Record].
func (*Installation) Kind() Kind { return KindInstallation }

// Kind implements [Record].
func (*Config) Kind() Kind { return KindConfig }

// Kind implements [Record].
func (*Template) Kind() Kind { return KindTemplate }

// Kind implements [Record].
func (*Placement) Kind() Kind { return KindPlacement }

// Kind implements [Record].
func (*Decision) Kind() Kind { return KindDecision }

// Kind implements [Record].
func (*ImagePolicy) Kind() Kind { return KindImagePolicy }

// Kind implements [Record].
func (*InstallPolicy) Kind() Kind { return KindInstallPolicy }

// Kind implements [Record].
func (*Work) Kind() Kind { return KindWork }
