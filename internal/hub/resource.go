package hub

import (
	"path"

	policyv1alpha1 "github.com/addon-resolver/addon-resolver/api/policy/v1alpha1"
	"github.com/addon-resolver/addon-resolver/internal/state"
)

const (
	addonGroup   = "addon.open-cluster-management.io"
	clusterGroup = "cluster.open-cluster-management.io"
	workGroup    = "work.open-cluster-management.io"
)

// A resource is where the API server keeps a kind.
type resource struct {
	group, name string
	// versions are in order of preference. For addon kinds that is v1alpha1: it is
	// the stored one, whereas v1beta1 passes through a conversion webhook.
	versions   []string
	namespaced bool
	// selector limits the objects that are watched.
	selector string
}

func resourceOf(kind state.Kind) resource {
	addon, policy := []string{"v1alpha1", "v1beta1"}, []string{policyv1alpha1.Version}
	return [state.Kinds]resource{
		state.KindCluster:       {group: clusterGroup, name: "managedclusters", versions: []string{"v1"}},
		state.KindAddon:         {group: addonGroup, name: "clustermanagementaddons", versions: addon},
		state.KindInstallation:  {group: addonGroup, name: "managedclusteraddons", versions: addon, namespaced: true},
		state.KindConfig:        {group: addonGroup, name: configResource, versions: addon, namespaced: true},
		state.KindTemplate:      {group: addonGroup, name: templateResource, versions: addon},
		state.KindPlacement:     {group: clusterGroup, name: "placements", versions: []string{"v1beta1"}, namespaced: true},
		state.KindDecision:      {group: clusterGroup, name: "placementdecisions", versions: []string{"v1beta1"}, namespaced: true},
		state.KindImagePolicy:   {group: policyv1alpha1.Group, name: "imagepolicies", versions: policy},
		state.KindInstallPolicy: {group: policyv1alpha1.Group, name: "installpolicies", versions: policy},
		state.KindWork:          {group: workGroup, name: "manifestworks", versions: []string{"v1"}, namespaced: true, selector: addonNameLabel},
	}[kind]
}

func (r resource) String() string { return r.name + "." + r.group }

// path returns the URL path of an object, or of a collection if the key has no name.
func (r resource) path(version string, key state.Key) string {
	if key.Namespace == "" {
		return path.Join("/apis", r.group, version, r.name, key.Name)
	}
	return path.Join("/apis", r.group, version, "namespaces", key.Namespace, r.name, key.Name)
}
