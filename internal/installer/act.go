package installer

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	policyv1alpha1 "github.com/addon-resolver/addon-resolver/api/policy/v1alpha1"
	"github.com/addon-resolver/addon-resolver/internal/hub"
	"github.com/addon-resolver/addon-resolver/internal/state"
	"github.com/addon-resolver/addon-resolver/resolver"
)

// The actions, as logs and metrics name them.
const create, remove = "create", "remove"

func (t *term) pretend(key state.Key) {
	action, decision := t.wanted(t.Hub.Store().Current().Hub, key)
	if verb := map[resolver.Action]string{resolver.ActionCreate: create, resolver.ActionRemove: remove}[action]; verb != "" {
		t.Log.Info("dry run: would "+verb+" the addon", "cluster", key.Namespace, "addon", key.Name, "why", decision.Message)
	}
}

// act carries out an action, if the latest state still calls for it.
func (t *term) act(ctx context.Context, key state.Key, action resolver.Action) error {
	current := t.Hub.Store().Current().Hub
	still, decision := t.wanted(current, key)
	if still != action {
		return nil
	}
	verb, reason, do := create, "Created", t.create
	if action == resolver.ActionRemove {
		verb, reason, do = remove, "Removed", t.remove
	}
	done, err := do(ctx, current, key)
	switch {
	case err != nil && ctx.Err() == nil:
		t.operations.WithLabelValues(verb, "failure").Inc()
		t.Log.Warn("could not "+verb+" the addon; trying again", "cluster", key.Namespace, "addon", key.Name, "error", err)
		t.record(current, key.Name, corev1.EventTypeWarning, "WriteRefused", fmt.Sprintf("Could not %s the addon on cluster %s: %v", verb, key.Namespace, err))
	case done:
		t.operations.WithLabelValues(verb, "success").Inc()
		t.Log.Info(verb+"d the addon", "cluster", key.Namespace, "addon", key.Name, "why", decision.Message)
		t.record(current, key.Name, corev1.EventTypeNormal, reason, fmt.Sprintf("%s the addon on cluster %s: %s", reason, key.Namespace, decision.Message))
	}
	return err
}

func (t *term) create(ctx context.Context, current *state.Hub, key state.Key) (done bool, err error) {
	path, apiVersion := t.Hub.Path(state.KindInstallation, state.Key{Namespace: key.Namespace})
	_, ownerVersion := t.Hub.Path(state.KindAddon, state.Key{})
	body, err := json.Marshal(struct {
		metav1.PartialObjectMetadata
		Spec struct{} `json:"spec"`
	}{PartialObjectMetadata: metav1.PartialObjectMetadata{
		TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: state.KindInstallation.String()},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name,
			Labels:      map[string]string{policyv1alpha1.ManagedByLabel: policyv1alpha1.ManagedByValue},
			Annotations: current.Cluster(key.Namespace).AddonAnnotations.Map(),
			// The owner that OCM gives every addon. If it was deleted a moment ago, this one is collected.
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: ownerVersion, Kind: state.KindAddon.String(), Name: key.Name, UID: types.UID(current.Addon(key.Name).UID), Controller: new(true),
			}},
		},
	}})
	if err != nil {
		return false, err
	}
	err = t.client.Post().AbsPath(path).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error()
	if apierrors.IsAlreadyExists(err) {
		return false, nil
	}
	return err == nil, err
}

// remove decides once more on objects read live, and deletes only the very version
// that it decided on. So a label put back, or an adoption, a moment ago saves the addon.
func (t *term) remove(ctx context.Context, current *state.Hub, key state.Key) (done bool, err error) {
	objects := []hub.Object{
		{Kind: state.KindInstallPolicy, Key: state.Key{Name: key.Name}},
		{Kind: state.KindCluster, Key: state.Key{Name: key.Namespace}},
		{Kind: state.KindInstallation, Key: key},
	}
	for i, object := range objects {
		if objects[i], err = t.Hub.Read(ctx, t.client, object.Kind, object.Key); apierrors.IsNotFound(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	live := current.Edit(func(editor *state.Editor) {
		for _, object := range objects {
			editor.Set(object.Kind, object.Key, object.Record)
		}
	})
	if action, _ := t.wanted(live, key); action != resolver.ActionRemove {
		return false, nil
	}

	addon := objects[len(objects)-1]
	body, err := json.Marshal(metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(types.UID(addon.UID)), ResourceVersion: &addon.ResourceVersion}})
	if err != nil {
		return false, err
	}
	path, _ := t.Hub.Path(state.KindInstallation, key)
	err = t.client.Delete().AbsPath(path).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error()
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return false, nil
	}
	return err == nil, err
}
