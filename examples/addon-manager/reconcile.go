package main

import (
	"context"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	addonclient "open-cluster-management.io/api/client/addon/clientset/versioned"
	addoninformers "open-cluster-management.io/api/client/addon/informers/externalversions/addon/v1alpha1"
	addonlisters "open-cluster-management.io/api/client/addon/listers/addon/v1alpha1"
	clusterclient "open-cluster-management.io/api/client/cluster/clientset/versioned"
	clusterinformers "open-cluster-management.io/api/client/cluster/informers/externalversions/cluster/v1"
	clusterlisters "open-cluster-management.io/api/client/cluster/listers/cluster/v1"
	workclient "open-cluster-management.io/api/client/work/clientset/versioned"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
)

// These have the shapes of addon-framework's Values and GetValuesFunc.
type (
	values     map[string]any
	valuesFunc func(*clusterv1.ManagedCluster, *addonv1alpha1.ManagedClusterAddOn) (values, error)
)

// A manager renders the agent whenever its cluster or its addon changes, or it is triggered. It never polls.
type manager struct {
	values           valuesFunc
	clusters, addons cache.SharedIndexInformer
	works            workclient.Interface
	// queue holds the names of clusters.
	queue workqueue.TypedRateLimitingInterface[string]
}

func newManager(config *rest.Config, values valuesFunc) *manager {
	named := func(options *metav1.ListOptions) { options.FieldSelector = "metadata.name=" + addonName }
	return &manager{
		values:   values,
		clusters: clusterinformers.NewManagedClusterInformer(clusterclient.NewForConfigOrDie(config), 0, nil),
		addons:   addoninformers.NewFilteredManagedClusterAddOnInformer(addonclient.NewForConfigOrDie(config), metav1.NamespaceAll, 0, nil, named),
		works:    workclient.NewForConfigOrDie(config),
		queue:    workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](100*time.Millisecond, time.Minute)),
	}
}

// Trigger has the signature of addon-framework's.
func (m *manager) Trigger(clusterName, addonName string) {
	slog.Info("triggered", "cluster", clusterName, "addon", addonName)
	m.queue.Add(clusterName)
}

func (m *manager) run(ctx context.Context) error {
	for informer, clusterOf := range map[cache.SharedIndexInformer]func(metav1.Object) string{
		m.clusters: metav1.Object.GetName,
		m.addons:   metav1.Object.GetNamespace,
	} {
		enqueue := func(object any) { m.queue.Add(clusterOf(object.(metav1.Object))) }
		if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }}); err != nil {
			return err
		}
		go informer.RunWithContext(ctx)
	}
	context.AfterFunc(ctx, m.queue.ShutDown)
	for {
		cluster, stopped := m.queue.Get()
		if stopped {
			return nil
		}
		if err := m.reconcile(ctx, cluster); err != nil {
			slog.Warn("rendering failed; what is deployed stays", "cluster", cluster, "error", err)
			m.queue.AddRateLimited(cluster)
		} else {
			m.queue.Forget(cluster)
		}
		m.queue.Done(cluster)
	}
}

func (m *manager) reconcile(ctx context.Context, clusterName string) error {
	cluster, clusterErr := clusterlisters.NewManagedClusterLister(m.clusters.GetIndexer()).Get(clusterName)
	addon, addonErr := addonlisters.NewManagedClusterAddOnLister(m.addons.GetIndexer()).ManagedClusterAddOns(clusterName).Get(addonName)
	if apierrors.IsNotFound(clusterErr) || apierrors.IsNotFound(addonErr) {
		return nil // the work goes with its owner
	}
	values, err := m.values(cluster, addon)
	if err != nil {
		return err
	}
	work, err := render(addon, values)
	if err != nil {
		return err
	}
	return m.write(ctx, work)
}

func (m *manager) write(ctx context.Context, work *workv1.ManifestWork) error {
	works := m.works.WorkV1().ManifestWorks(work.Namespace)
	stored, err := works.Get(ctx, work.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		_, err = works.Create(ctx, work, metav1.CreateOptions{})
	case err == nil && !equality.Semantic.DeepEqual(stored.Spec.Workload, work.Spec.Workload):
		stored.Spec.Workload = work.Spec.Workload
		_, err = works.Update(ctx, stored, metav1.UpdateOptions{})
	}
	return err
}
