package installer

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	policyv1alpha1 "github.com/addon-resolver/addon-resolver/api/policy/v1alpha1"
	"github.com/addon-resolver/addon-resolver/internal/state"
	"github.com/addon-resolver/addon-resolver/resolver"
)

const statusPeriod = time.Second

// refusals holds the last refusal of each ManagedClusterAddOn that has one.
type refusals map[state.Key]string

// reportStatus keeps each policy's status current until ctx ends, with at most one write a second for each.
func (t *term) reportStatus(ctx context.Context) {
	var (
		lastHub     *state.Hub
		lastRefused refusals
		// written is by the policy's UID.
		written    = map[string]policyv1alpha1.InstallPolicyStatus{}
		complaints = rate.Sometimes{Interval: time.Minute}
	)
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		current, refused := t.Hub.Store().Current().Hub, t.refusals()
		t.failing.Set(float64(len(refused)))
		if current == lastHub && maps.Equal(refused, lastRefused) || !t.Hub.Contact().Current {
			return
		}
		lastHub, lastRefused = current, refused
		before := written
		written = map[string]policyv1alpha1.InstallPolicyStatus{}
		for key, policy := range state.All[*state.InstallPolicy](current) {
			status := t.statusOf(current, key.Name, refused)
			if !reflect.DeepEqual(status, before[policy.UID]) {
				if err := t.writeStatus(ctx, key, status); err != nil && ctx.Err() == nil {
					complaints.Do(func() {
						t.Log.Warn("could not write an InstallPolicy's status; trying again", "addon", key.Name, "error", err)
					})
					lastHub = nil
					continue
				}
			}
			written[policy.UID] = status
		}
	}, statusPeriod)
}

func (t *term) refusals() refusals {
	t.mu.Lock()
	defer t.mu.Unlock()
	refused := refusals{}
	for key, task := range t.tasks {
		if task.refusal != "" {
			refused[key] = task.refusal
		}
	}
	return refused
}

func (t *term) statusOf(hub *state.Hub, addon string, refused refusals) policyv1alpha1.InstallPolicyStatus {
	policy := hub.InstallPolicy(addon)
	status := policyv1alpha1.InstallPolicyStatus{ObservedGeneration: policy.Generation}
	var firstRefused state.Key
	var conflict string
	for cluster := range state.All[*state.Cluster](hub) {
		key := state.Key{Namespace: cluster.Name, Name: addon}
		_, decision := t.wanted(hub, key)
		if decision.Selected {
			status.Selected++
		}
		if i := slices.IndexFunc(decision.Warnings, func(w resolver.Warning) bool { return w.Code == resolver.StrategyConflict }); i >= 0 {
			conflict = decision.Warnings[i].Message
		}
		switch mca := hub.Installation(cluster.Name, addon); {
		case mca == nil || mca.Deleting:
		case mca.Ours:
			status.Installed++
		default:
			status.Manual++
		}
		if refused[key] != "" {
			if status.Failed++; status.Failed == 1 || key.Compare(firstRefused) < 0 {
				firstRefused = key
			}
		}
	}

	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse, ObservedGeneration: policy.Generation}
	missing := slices.IndexFunc(policy.Placements, func(key state.Key) bool { return hub.Placement(key) == nil })
	switch cma := hub.Addon(addon); {
	case policy.Fault != "":
		ready.Reason, ready.Message = "InvalidPolicy", policy.Fault
	case cma == nil || cma.Deleting:
		ready.Reason, ready.Message = "AddonNotRegistered", fmt.Sprintf("ClusterManagementAddOn %q is absent or being deleted; a policy is named after its addon", addon)
	case cma.ByPlacements:
		ready.Reason, ready.Message = "StrategyConflict", conflict
	case status.Failed > 0:
		ready.Reason, ready.Message = "WriteRefused", fmt.Sprintf("failing on %d clusters, such as %q: %.1000s", status.Failed, firstRefused.Namespace, refused[firstRefused])
	case missing >= 0:
		ready.Reason, ready.Message = "PlacementMissing", fmt.Sprintf("Placement %q doesn't exist; it selects no cluster, and nothing is removed meanwhile", policy.Placements[missing])
	default:
		ready.Status, ready.Reason, ready.Message = metav1.ConditionTrue, "Active", "the installer carries out this policy"
	}
	status.Conditions = []metav1.Condition{ready}
	return status
}

// writeStatus reads the status first, so that a new leader writes nothing that is there already.
func (t *term) writeStatus(ctx context.Context, key state.Key, status policyv1alpha1.InstallPolicyStatus) error {
	path, _ := t.Hub.Path(state.KindInstallPolicy, key)
	data, err := t.client.Get().AbsPath(path).DoRaw(ctx)
	if err != nil {
		return err
	}
	var object struct {
		Status policyv1alpha1.InstallPolicyStatus `json:"status"`
	}
	if err := json.Unmarshal(data, &object); err != nil {
		return err
	}
	ready := status.Conditions[0]
	status.Conditions = slices.Clone(object.Status.Conditions)
	if meta.SetStatusCondition(&status.Conditions, ready); reflect.DeepEqual(status, object.Status) {
		return nil
	}
	object.Status = status
	if data, err = json.Marshal(object); err != nil {
		return err
	}
	return t.client.Patch(types.MergePatchType).AbsPath(path, "status").Body(data).Do(ctx).Error()
}
