package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	addonclient "open-cluster-management.io/api/client/addon/clientset/versioned"
	addoninformers "open-cluster-management.io/api/client/addon/informers/externalversions"
	clusterclient "open-cluster-management.io/api/client/cluster/clientset/versioned"
	clusterinformers "open-cluster-management.io/api/client/cluster/informers/externalversions"
	workclient "open-cluster-management.io/api/client/work/clientset/versioned"
	workinformers "open-cluster-management.io/api/client/work/informers/externalversions"

	apiv1 "github.com/addon-resolver/addon-resolver/api/v1"
	"github.com/addon-resolver/addon-resolver/internal/testbed"
	kit "github.com/addon-resolver/addon-resolver/internal/testkit"
	"github.com/addon-resolver/addon-resolver/internal/transport"
)

// baselines are the programs that this one runs as further processes. Each prints one result.
var baselines = map[string]func(argument string){"empty-server": serveEmpty, "typed-informers": holdTypedObjects}

const resultPrefix = "result: "

func (r *run) startBaseline(name, argument string) (result string) {
	process := testbed.Start(r, exec.Command(kit.Must(os.Executable()), name, argument))
	process.AwaitLog(r, resultPrefix)
	_, result, _ = strings.Cut(process.Log(), resultPrefix)
	return strings.Fields(result)[0]
}

type emptyService struct {
	apiv1.UnimplementedResolverServiceServer
	reply *apiv1.ResolveImageResponse
}

func (s emptyService) ResolveImage(context.Context, *apiv1.ResolveImageRequest) (*apiv1.ResolveImageResponse, error) {
	return s.reply, nil
}

// serveEmpty gives one reply to every call, with no interceptor. Its result is its address.
func serveEmpty(replyJSON string) {
	transport.PaceCollector()
	service := emptyService{reply: &apiv1.ResolveImageResponse{}}
	kit.Check(protojson.Unmarshal([]byte(replyJSON), service.reply))
	server, listener := grpc.NewServer(transport.ServerOptions(10*time.Minute)...), kit.Must(net.Listen("tcp", "127.0.0.1:0"))
	apiv1.RegisterResolverServiceServer(server, service)
	fmt.Println(resultPrefix, listener.Addr())
	kit.Check(server.Serve(listener))
}

// holdTypedObjects syncs plain informers of OCM's kinds. Its result is its heap in bytes.
func holdTypedObjects(kubeconfig string) {
	config := kit.Must(clientcmd.BuildConfigFromFlags("", kubeconfig))
	addons := addoninformers.NewSharedInformerFactory(addonclient.NewForConfigOrDie(config), 0).Addon().V1alpha1()
	clusters := clusterinformers.NewSharedInformerFactory(clusterclient.NewForConfigOrDie(config), 0).Cluster()
	informers := []cache.SharedIndexInformer{
		clusters.V1().ManagedClusters().Informer(), clusters.V1beta1().Placements().Informer(), clusters.V1beta1().PlacementDecisions().Informer(),
		addons.ClusterManagementAddOns().Informer(), addons.ManagedClusterAddOns().Informer(), addons.AddOnDeploymentConfigs().Informer(), addons.AddOnTemplates().Informer(),
		workinformers.NewSharedInformerFactory(workclient.NewForConfigOrDie(config), 0).Work().V1().ManifestWorks().Informer(),
	}
	for _, informer := range informers {
		go informer.Run(nil)
	}
	for _, informer := range informers {
		cache.WaitForCacheSync(nil, informer.HasSynced)
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // pools take two collections to empty
	runtime.ReadMemStats(&memory)
	fmt.Println(resultPrefix, memory.HeapAlloc)
	select {}
}
