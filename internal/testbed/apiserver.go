package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/addon-resolver/addon-resolver/internal/testkit"
)

// The versions of OCM's addon API.
const (
	V1alpha1 = "v1alpha1"
	V1beta1  = "v1beta1"
)

// APIServer is a real kube-apiserver and etcd. No controller runs on it.
type APIServer struct {
	// Config, Core and Kubeconfig are an administrator's. They have no rate limit.
	Config     *rest.Config
	Core       *kubernetes.Clientset
	Kubeconfig string
	// AddonVersion is the one version that addon kinds are served and stored in.
	AddonVersion string

	env     *envtest.Environment
	dynamic *dynamic.DynamicClient
	pidFile string
}

// envtest complains if it is given no logger, and giving it two at once is a data race.
var quietEnvtest = sync.OnceFunc(func() { log.SetLogger(logr.Discard()) })

// StartAPIServer starts an API server that has OCM's CRDs, but not yet ours.
func StartAPIServer(t T, addonVersion string) *APIServer {
	t.Helper()
	quietEnvtest()
	dir := t.TempDir()
	s := &APIServer{AddonVersion: addonVersion, pidFile: filepath.Join(dir, "pid")}
	// envtest can only stop a server gently. Through this script it can be killed too.
	script := filepath.Join(dir, "kube-apiserver")
	testkit.Check(os.WriteFile(script, fmt.Appendf(nil, "#!/bin/sh\necho $$ >'%s'\nexec '%s' \"$@\"\n", s.pidFile, Program(t, "kube-apiserver")), 0o700))
	s.env = &envtest.Environment{
		UseExistingCluster: new(false),
		ControlPlane: envtest.ControlPlane{
			APIServer:   &envtest.APIServer{Path: script, CertDir: dir},
			Etcd:        &envtest.Etcd{Path: Program(t, "etcd")},
			KubectlPath: Program(t, "kubectl"),
		},
		ControlPlaneStartTimeout: 2 * time.Minute,
		CRDInstallOptions:        envtest.CRDInstallOptions{CRDs: ocmCRDs(t, addonVersion), MaxTime: time.Minute},
	}
	t.Cleanup(func() {
		s.Kill()
		_ = s.env.Stop() // it may not have started
	})
	config, err := s.env.Start()
	if err != nil {
		t.Fatalf("starting the API server: %v", err)
	}
	s.Config = rest.CopyConfig(config)
	s.Config.QPS, s.Config.WarningHandler = -1, rest.NoWarnings{}
	s.Core, s.dynamic = kubernetes.NewForConfigOrDie(s.Config), dynamic.NewForConfigOrDie(s.Config)
	s.Kubeconfig = Kubeconfig(t, s.Config, "default")
	return s
}

// ocmCRDs reads the CRDs in OCM's API module. They have no conversion webhook, so each keeps one version.
func ocmCRDs(t T, addonVersion string) []*apiextensionsv1.CustomResourceDefinition {
	const module = "open-cluster-management.io/api"
	Run(t, exec.Command("go", "-C", root(), "mod", "download", module))
	dir := strings.TrimSpace(Run(t, exec.Command("go", "-C", root(), "list", "-m", "-f", "{{.Dir}}", module)))
	options := envtest.CRDInstallOptions{ErrorIfPathMissing: true}
	for _, pattern := range []string{"addon/" + addonVersion + "/*", "cluster/v1/*", "cluster/v1beta1/*", "work/v1/*_manifestworks"} {
		options.Paths = append(options.Paths, testkit.Must(filepath.Glob(filepath.Join(dir, pattern+".crd.yaml")))...)
	}
	testkit.Check(envtest.ReadCRDFiles(&options))
	for _, crd := range options.CRDs {
		versions := crd.Spec.Versions
		if i := slices.IndexFunc(versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == addonVersion }); i >= 0 {
			crd.Spec.Versions, crd.Spec.Conversion = versions[i:i+1], nil
			versions[i].Served, versions[i].Storage = true, true
		}
	}
	return options.CRDs
}

// InstallPolicyCRDs installs our own CRDs.
func (s *APIServer) InstallPolicyCRDs(t T) {
	t.Helper()
	options := envtest.CRDInstallOptions{Paths: []string{Path("deploy/chart/crds")}, ErrorIfPathMissing: true, MaxTime: time.Minute}
	if _, err := envtest.InstallCRDs(s.Config, options); err != nil {
		t.Fatalf("installing our CRDs: %v", err)
	}
}

// Kill is kill -9. etcd goes on.
func (s *APIServer) Kill() {
	text, err := os.ReadFile(s.pidFile)
	if err != nil {
		return // it isn't running
	}
	testkit.Check(os.Remove(s.pidFile))
	pid := testkit.Must(strconv.Atoi(strings.TrimSpace(string(text))))
	for process := testkit.Must(os.FindProcess(pid)); process.Signal(syscall.SIGKILL) == nil; {
		time.Sleep(10 * time.Millisecond)
	}
}

// Restart starts a killed API server again, at the same address and with the same data.
func (s *APIServer) Restart(t T) {
	t.Helper()
	if err := s.env.ControlPlane.APIServer.Start(); err != nil {
		t.Fatalf("restarting the API server: %v", err)
	}
	testkit.Eventually(t, "the API server's readiness", nil, func() error {
		return s.Core.RESTClient().Get().AbsPath("/readyz").Do(context.Background()).Error()
	})
}

// Token returns a token of a ServiceAccount, "namespace/name", which it makes if need be.
func (s *APIServer) Token(t T, account string) string {
	t.Helper()
	namespace, name, _ := strings.Cut(account, "/")
	accounts := s.Core.CoreV1().ServiceAccounts(namespace)
	if _, err := accounts.Get(context.Background(), name, metav1.GetOptions{}); err != nil {
		s.Apply(t, testkit.Object("ServiceAccount", account, ""))
	}
	return testkit.Must(accounts.CreateToken(context.Background(), name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})).Status.Token
}

// As returns the configuration of whoever has a token.
func (s *APIServer) As(token string) *rest.Config {
	config := rest.AnonymousClientConfig(s.Config)
	config.BearerToken = token
	return config
}

// Kubeconfig writes config to a file, and returns its path.
func Kubeconfig(t T, config *rest.Config, namespace string) string {
	const name = "hub"
	path := filepath.Join(t.TempDir(), "kubeconfig")
	testkit.Check(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}, path))
	return path
}

// Command returns kubectl or helm, as the administrator, with caches of the test's own.
func (s *APIServer) Command(t T, program string, args ...string) *exec.Cmd {
	cmd, home := exec.Command(Program(t, program), args...), t.TempDir()
	cmd.Env = append(os.Environ(), "KUBECONFIG="+s.Kubeconfig, "KUBECACHEDIR="+home, "HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home)
	return cmd
}
