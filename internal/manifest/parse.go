package manifest

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
)

// The limits on a document's shape. Real CRD schemas nest about 60 deep.
const (
	maxDepth = 256
	// maxAliasNodes is how many nodes all aliases together may stand for, and
	// maxAliasBytes how much text.
	maxAliasNodes = 1_000_000
	maxAliasBytes = MaxSize
)

// parseYAML calls visit with the root of each document. The trees are within the
// limits, so a visitor may follow aliases freely.
func parseYAML(text string, visit func(root *yaml.Node) error) error {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	gauge := gauge{anchors: map[*yaml.Node]extent{}}
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return syntaxError(text, err)
		}
		for _, root := range document.Content {
			if _, err := gauge.measure(root, 1); err != nil {
				return err
			}
			if err := visit(root); err != nil {
				return err
			}
		}
	}
}

func syntaxError(text string, err error) error {
	var load *yaml.LoadError
	if !errors.As(err, &load) {
		return err
	}
	line := load.Mark.Line
	if line == 0 { // a byte that is no text has only an offset
		line = 1 + strings.Count(text[:min(load.Mark.Index, len(text))], "\n")
	}
	if strings.Contains(load.Message, "max depth") { // the parser's own, far higher limit came first
		return tooDeep(line)
	}
	if start := load.ContextMark.Line; start != 0 && start != line {
		return fmt.Errorf("line %d: %s (%s that starts on line %d)", line, load.Message, load.ContextMsg, start)
	}
	return fmt.Errorf("line %d: %s", line, load.Message)
}

func tooDeep(line int) error {
	return fmt.Errorf("line %d: nesting is deeper than the limit of %d levels", line, maxDepth)
}

// An extent is the size of a tree with its aliases expanded.
type extent struct{ nodes, bytes, depth int }

// A gauge holds trees to the limits, without expanding them.
type gauge struct {
	anchors map[*yaml.Node]extent
	aliased extent
}

func (g *gauge) measure(node *yaml.Node, depth int) (extent, error) {
	size := extent{nodes: 1, bytes: len(node.Value), depth: 1}
	if node.Kind == yaml.AliasNode {
		var complete bool
		if size, complete = g.anchors[node.Alias]; !complete {
			return size, fmt.Errorf("line %d: alias %q stands inside its own anchor", node.Line, node.Value)
		}
		g.aliased.nodes += size.nodes
		g.aliased.bytes += size.bytes
		if g.aliased.nodes > maxAliasNodes || g.aliased.bytes > maxAliasBytes {
			return size, fmt.Errorf("line %d: aliases expand beyond the limit of %d nodes or %d MiB", node.Line, maxAliasNodes, maxAliasBytes>>20)
		}
	}
	if depth+size.depth-1 > maxDepth {
		return size, tooDeep(node.Line)
	}
	for _, child := range node.Content {
		inner, err := g.measure(child, depth+1)
		if err != nil {
			return size, err
		}
		size = extent{nodes: size.nodes + inner.nodes, bytes: size.bytes + inner.bytes, depth: max(size.depth, inner.depth+1)}
	}
	if node.Anchor != "" {
		g.anchors[node] = size
	}
	return size, nil
}
