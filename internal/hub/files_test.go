package hub_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/addon-resolver/addon-resolver/internal/hub"
	"github.com/addon-resolver/addon-resolver/internal/state"
	kit "github.com/addon-resolver/addon-resolver/internal/testkit"
)

var quiet = slog.New(slog.DiscardHandler)

func load(text string) (*hub.Files, error) {
	return hub.LoadFiles([]string{"-"}, strings.NewReader(text), quiet)
}

func mirrorOf(files *hub.Files) string {
	return files.Store().Current().Cluster("c").Registries.Rules.List[0].Mirror
}

func TestAFileAsUsersSaveItGivesTheSameHub(t *testing.T) {
	clean := kit.Cluster("c", "labels: {since: 2026-01-01}", kit.Annotation("quay.io=m"))
	asJSON := string(kit.Must(yaml.YAMLToJSON([]byte(clean))))
	for name, text := range map[string]string{
		"CRLF":               strings.ReplaceAll(clean, "\n", "\r\n"),
		"a byte-order mark":  "\ufeff" + clean,
		"UTF-16":             kit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"UTF-16 JSON":        kit.Must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(asJSON)),
		"empty documents":    "# comment\n---\n---\n" + clean + "---\n# the end\n",
		"unrelated":          "---\njust text\n---\n[1, 2]\n---\nreplicas: 2\nitems: 3\n---\napiVersion: containerservice.azure.com/v1\nkind: ManagedCluster\n" + clean,
		"a List":             `{"apiVersion":"v1","kind":"List","items":[` + asJSON + `]}`,
		"a List in YAML":     "kind: List\napiVersion: v1\nitems:\n- " + asJSON,
		"a typed list":       `{"apiVersion":"cluster.open-cluster-management.io/v1","kind":"ManagedClusterList","items":[` + strings.Replace(asJSON, `"kind":"ManagedCluster",`, "", 1) + `]}`,
		"what jq prints":     asJSON + "\n" + `{"kind":"Secret"}`,
		"an array":           "[" + asJSON + "]",
		"a null in metadata": strings.Replace(clean, "labels:", "creationTimestamp: null, deletionTimestamp: null, labels:", 1),
	} {
		files, err := load(text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if current := files.Store().Current(); current.Len(state.KindCluster) != 1 || mirrorOf(files) != "m" || current.Cluster("c").Labels.Get("since") != "2026-01-01" {
			t.Errorf("%s: got %+v", name, current.Cluster("c"))
		}
	}
}

func TestAnErrorNamesTheFileAndTheLineOrObject(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "no ManagedCluster in",
		kit.Addon("x"):               "no ManagedCluster in",
		kit.Cluster("c") + "a: b: c": "hub.yaml: line 6",
		kit.Cluster("c", "labels: {backup: true}"):                                                              `hub.yaml: document at line 2: ManagedCluster "c": field "metadata.labels.backup" is a boolean, and must be a string; put it in quotes`,
		kit.Cluster("c") + kit.Config("k"):                                                                      `AddOnDeploymentConfig "k" has no metadata.namespace`,
		strings.Replace(kit.Cluster("c"), "/v1", "/v9", 1):                                                      `apiVersion "cluster.open-cluster-management.io/v9" is not known`,
		kit.Object("AddOnDeploymentConfig", "n/k", "", "spec: {customizedVariables: [{name: A, value: 1.10}]}"): `field "spec.customizedVariables.0.value" is a number`,
		strings.Replace(kit.ImagePolicy("p", ""), "ImagePolicy", "Imagepolicy", 1):                              `has no kind "Imagepolicy"`,
		// kubectl's output, appended to a file without "---"
		"kind: List\nitems: []\nkind: List\nitems: []\n": `line 3: key "kind" is given twice`,
	} {
		name := filepath.Join(t.TempDir(), "hub.yaml")
		kit.Check(os.WriteFile(name, []byte(text), 0o600))
		if _, err := hub.LoadFiles([]string{name}, nil, quiet); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOfAnObjectGivenTwiceTheLaterWins(t *testing.T) {
	folder := t.TempDir()
	for name, mirror := range map[string]string{"a.yaml": "first", "z/b.YML": "later", "zz.txt": "no YAML", "z/.git/c.yaml": "hidden"} {
		kit.Check(os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		kit.Check(os.WriteFile(filepath.Join(folder, name), []byte(kit.Cluster("c", kit.Annotation("quay.io="+mirror))), 0o600))
	}
	var log bytes.Buffer
	files := kit.Must(hub.LoadFiles([]string{folder}, nil, slog.New(slog.NewTextHandler(&log, nil))))
	if mirrorOf(files) != "later" || strings.Count(log.String(), "given twice") != 1 {
		t.Errorf("got %s, with the log:\n%s", mirrorOf(files), &log)
	}
}

func TestReloadKeepsTheLastGoodState(t *testing.T) {
	folder := t.TempDir()
	write := func(name, text string) {
		kit.Check(os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		kit.Check(os.WriteFile(filepath.Join(folder, ".new"), []byte(text), 0o600))
		kit.Check(os.Rename(filepath.Join(folder, ".new"), filepath.Join(folder, name)))
	}
	write("hub.yaml", kit.Cluster("c", kit.Annotation("quay.io=one")))
	files := kit.Must(hub.LoadFiles([]string{folder}, nil, quiet))
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { kit.Check(files.Run(ctx)) })
	defer running.Wait()
	defer cancel()

	write("hub.yaml", "a: [")
	kit.Eventually(t, "current", false, func() bool { return files.Contact().Current })
	if mirrorOf(files) != "one" {
		t.Fatal("a broken file changed the state")
	}
	write("hub.yaml", kit.Cluster("c", kit.Annotation("quay.io=two")))
	kit.Eventually(t, "the mirror", "two", func() string { return mirrorOf(files) })
	kit.Eventually(t, "current", true, func() bool { return files.Contact().Current })

	clusters := func() int { return files.Store().Current().Len(state.KindCluster) }
	write("new/folder/more.yaml", kit.Cluster("d"))
	kit.Eventually(t, "clusters", 2, clusters)
	kit.Check(os.RemoveAll(filepath.Join(folder, "new")))
	kit.Eventually(t, "clusters", 1, clusters)
}

func TestClustersWithEqualRulesShareThem(t *testing.T) {
	current := kit.Hub(t, kit.Cluster("a", kit.Annotation("quay.io=m")), kit.Config("n/k", "quay.io=m"),
		kit.Cluster("b", kit.RawAnnotation(`{"Registries": [{"MIRROR": "m", "source": "quay.io", "other": 1}]}`)))
	rules := current.Config(state.Key{Namespace: "n", Name: "k"}).Rules
	if current.Cluster("a").Registries.Rules != rules || current.Cluster("b").Registries.Rules != rules {
		t.Error("equal lists are held more than once")
	}
}

// FuzzAnnotation checks that an annotation is a fault exactly where it is one for OCM, and never fails its hub.
func FuzzAnnotation(f *testing.F) {
	for _, seed := range []string{"null", "{}", `{"registries":[{"source":"a","mirror":"b"}]}`, `{"REGISTRIES":[null],"pullSecret":"a.b"}`, `{"pullSecret":[]}`, "["} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?") + " "
		quoted := kit.Must(json.Marshal(text))
		cluster := kit.Hub(t, `{"apiVersion":"cluster.open-cluster-management.io/v1","kind":"ManagedCluster","metadata":{"name":"c","annotations":{"`+
			state.RegistriesAnnotation+`":`+string(quoted)+`}}}`).Cluster("c")
		var want struct{ Registries []state.Rule }
		err := json.Unmarshal([]byte(text), &want)
		if len(want.Registries) > state.MaxRules {
			return
		}
		if rules := cluster.Registries.Rules; (rules.Fault != "") != (err != nil) || err == nil && rules.Digest != state.NewRules(want.Registries).Digest {
			t.Fatalf("%q: got %+v, want %+v, %v", text, rules, want, err)
		}
	})
}
