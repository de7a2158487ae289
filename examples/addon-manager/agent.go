package main

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/yaml"
)

const (
	addonName = "hello"
	// agentImage is the image that the addon ships with.
	agentImage = "quay.io/ocm/agent:v1"

	agent = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: hello-agent, namespace: open-cluster-management-agent-addon}
spec:
  selector: {matchLabels: {app: hello-agent}}
  template:
    metadata: {labels: {app: hello-agent}}
    spec:
      containers: [{name: agent, image: %s}]
`
)

func render(addon *addonv1alpha1.ManagedClusterAddOn, values values) (*workv1.ManifestWork, error) {
	image, err := json.Marshal(values["image"])
	if err != nil {
		return nil, err
	}
	deployment, err := yaml.YAMLToJSON(fmt.Appendf(nil, agent, image))
	if err != nil {
		return nil, err
	}
	return &workv1.ManifestWork{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: addon.Namespace, Name: "addon-" + addonName + "-deploy-0",
			Labels:          map[string]string{addonv1alpha1.AddonLabelKey: addonName},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(addon, schema.GroupVersion(addonv1alpha1.GroupVersion).WithKind("ManagedClusterAddOn"))},
		},
		Spec: workv1.ManifestWorkSpec{Workload: workv1.ManifestsTemplate{Manifests: []workv1.Manifest{{RawExtension: runtime.RawExtension{Raw: deployment}}}}},
	}, nil
}
