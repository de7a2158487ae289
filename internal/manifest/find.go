package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Place is the sort of field that an image stands in.
type Place uint8

// The places of an image.
const (
	Container Place = iota
	InitContainer
	EphemeralContainer
	Volume
	RelatedImage
	NamedPath
	// Stray is any other field named "image". It may hold anything.
	Stray
)

func (p Place) String() string {
	return [...]string{"container", "init", "ephemeral", "volume", "env", "path", "other"}[p]
}

// Image is a field that holds an image. Its Text need not be a valid reference.
type Image struct {
	// Kind, Namespace and Name are those of the innermost object around it.
	Kind, Namespace, Name string
	Place                 Place
	// Holder names the container, the volume, the variable or the path.
	Holder string
	Text   string

	// The scalar's position: for an alias, that of its anchor.
	line, column int
}

// Object returns the kind and name, as "Deployment/agent".
func (i Image) Object() string { return i.Kind + "/" + i.Name }

// Line returns the line on which the image is written.
func (i Image) Line() int { return i.line }

// Path names a further field that holds an image, in objects of one kind.
type Path struct {
	kind   string
	fields []string
}

// NewPath reads a dotted path. Lists on the way are entered, with or without "[]" or "[*]".
func NewPath(kind, dotted string) (Path, error) {
	bare := strings.NewReplacer("[]", "", "[*]", "").Replace(strings.TrimPrefix(dotted, "."))
	path := Path{kind: kind, fields: strings.Split(bare, ".")}
	if kind == "" || slices.Contains(path.fields, "") || strings.ContainsAny(bare, "[]*") {
		return Path{}, fmt.Errorf("path %.200q of kind %.200q: give a kind and dotted field names, such as Prometheus and spec.image", dotted, kind)
	}
	return path, nil
}

// Find returns the images in YAML or JSON text, in the order of their objects.
func Find(text string, paths ...Path) ([]Image, error) {
	if len(text) > MaxSize {
		return nil, SizeError(MaxSize)
	}
	text = strings.TrimPrefix(text, BOM)
	f := finder{paths: paths, claimed: map[*yaml.Node]bool{}}
	parse := parseYAML
	if _, isJSON := splitJSON([]byte(text)); isJSON {
		parse = parseJSON
	}
	err := parse(text, f.document)
	return f.images, err
}

// An object is the innermost Kubernetes object around a node.
type object struct {
	kind, namespace, name string
	// depth is the length of the finder's trail at the object's root.
	depth int
}

type finder struct {
	paths  []Path
	images []Image
	// trail is the keys that lead to the current node.
	trail []string
	// claimed is the document's scalars that were found as images.
	claimed map[*yaml.Node]bool
}

func (f *finder) document(root *yaml.Node) error {
	clear(f.claimed)
	f.walk(target(root), object{}, textOf(field(root, "kind")))
	return nil
}

// walk searches node. If kind is set, node is an object of that kind even if it doesn't say so.
func (f *finder) walk(node *yaml.Node, in object, kind string) {
	for item := range items(node) {
		f.walk(item, in, kind)
	}
	if node.Kind != yaml.MappingNode {
		return
	}
	if own := textOf(field(node, "kind")); own != "" && (kind != "" || field(node, "apiVersion") != nil) {
		kind = own
	}
	if kind != "" {
		metadata := field(node, "metadata")
		in = object{kind: kind, namespace: textOf(field(metadata, "namespace")), name: textOf(field(metadata, "name")), depth: len(f.trail)}
	}
	if kind != "CustomResourceDefinition" && kind != "ConfigMap" && kind != "Secret" {
		f.walkFields(node, in, kind)
	}
	for _, path := range f.paths {
		if path.kind == kind {
			f.follow(node, in, path, path.fields)
		}
	}
}

func (f *finder) walkFields(mapping *yaml.Node, in object, kind string) {
	for key, value := range fields(mapping) {
		itemKind := ""
		switch key {
		case "annotations":
			continue
		case "containers":
			f.containers(value, in, Container)
		case "initContainers":
			f.containers(value, in, InitContainer)
		case "ephemeralContainers":
			f.containers(value, in, EphemeralContainer)
		case "volumes":
			for volume := range items(value) {
				f.add(field(field(volume, "image"), "reference"), in, Volume, textOf(field(volume, "name")))
			}
		case "image":
			f.stray(value, in)
		case "items":
			if item, isList := strings.CutSuffix(kind, "List"); isList {
				itemKind = item
			}
		}
		f.trail = append(f.trail, key)
		f.walk(value, in, itemKind)
		f.trail = f.trail[:len(f.trail)-1]
	}
}

func (f *finder) containers(list *yaml.Node, in object, place Place) {
	for container := range items(list) {
		name := textOf(field(container, "name"))
		for key, value := range fields(container) {
			if key == "image" {
				f.add(value, in, place, name)
			}
		}
		for variable := range items(field(container, "env")) {
			if name := textOf(field(variable, "name")); strings.HasPrefix(name, "RELATED_IMAGE_") {
				f.add(field(variable, "value"), in, RelatedImage, name)
			}
		}
	}
}

func (f *finder) stray(node *yaml.Node, in object) {
	if !isScalar(node) || f.claimed[node] {
		return
	}
	trail := append(slices.Clone(f.trail[in.depth:]), "image")
	named := slices.ContainsFunc(f.paths, func(p Path) bool { return p.kind == in.kind && slices.Equal(p.fields, trail) })
	if !named {
		for i, key := range trail {
			trail[i] = clip(key)
		}
		f.add(node, in, Stray, strings.Join(trail, "."))
	}
}

func (f *finder) follow(node *yaml.Node, in object, path Path, rest []string) {
	for item := range items(node) {
		f.follow(item, in, path, rest)
	}
	if len(rest) > 0 && node != nil {
		f.follow(field(node, rest[0]), in, path, rest[1:])
	} else if !f.claimed[node] {
		f.add(node, in, NamedPath, strings.Join(path.fields, "."))
	}
}

func (f *finder) add(node *yaml.Node, in object, place Place, holder string) {
	if !isScalar(node) {
		return
	}
	if place != Stray {
		f.claimed[node] = true
	}
	f.images = append(f.images, Image{
		Kind: clip(cmp.Or(in.kind, "?")), Namespace: clip(in.namespace), Name: clip(in.name), Place: place, Holder: clip(holder),
		Text: node.Value, line: node.Line, column: node.Column,
	})
}

// clip cuts a name to the longest that Kubernetes allows, since it is repeated for each image.
func clip(name string) string {
	const longest = 253
	if len(name) <= longest {
		return name
	}
	return strings.ToValidUTF8(name[:longest], "")
}
