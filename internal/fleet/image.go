package fleet

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/addon-resolver/addon-resolver/internal/imageref"
	"github.com/addon-resolver/addon-resolver/internal/state"
	"github.com/addon-resolver/addon-resolver/resolver"
)

// Image is a deployed image traced back to its original, or a template's image.
type Image struct {
	// Deployed is empty for a template's image that no ManifestWork holds.
	Deployed string
	// Original is the image as the addon ships it. It is empty if the rules can't be
	// undone: an empty source leaves no trace, and two sources may share a mirror.
	Original string
	// Candidates are the possible originals in the second case.
	Candidates []string
	// Answer is what Original resolves to, unless Err is set.
	resolver.Answer
	Err *resolver.Error

	// unruled is set for a deployed image that no rule in force has to do with.
	unruled bool
}

// Images returns the pair's deployed images, and then its template's other ones.
func (p *Pair) Images() []Image {
	if !p.Active() {
		return nil
	}
	var templated []Image
	for _, t := range p.TemplateImages(nil) {
		i := slices.IndexFunc(templated, func(image Image) bool { return image.Original == t.Text })
		if i < 0 {
			i, templated = len(templated), append(templated, p.resolve(t.Text))
		}
		if skipped := resolver.SkippedByOCM(t, templated[i].Answer); skipped != nil {
			templated[i].Warnings = slices.Concat(templated[i].Warnings, skipped)
		}
	}

	images := make([]Image, 0, len(p.deployed)+len(templated))
	for _, deployed := range p.deployed {
		image := p.trace(deployed, templated)
		image.Deployed = deployed
		if i := slices.IndexFunc(templated, func(t Image) bool { return t.Original == image.Original }); i >= 0 {
			image.Warnings = templated[i].Warnings
		}
		images = append(images, image)
	}
	for _, t := range templated {
		if !slices.ContainsFunc(images, func(image Image) bool { return image.Original == t.Original }) {
			images = append(images, t)
		}
	}
	return images
}

// expected returns the images of an addon that has yet to deploy any on a cluster,
// and has no template there: those that it ships to other clusters.
func (f *Fleet) expected(pair *Pair) (images []Image) {
	if len(pair.deployed) == 0 && pair.InForce().Template.Name == "" {
		for original := range f.originals()[pair.Addon] {
			images = append(images, pair.resolve(original))
		}
	}
	return images
}

func (f *Fleet) collectOriginals() map[string]map[string]bool {
	originals := map[string]map[string]bool{}
	var pair Pair
	for key := range f.deployed {
		if f.lookUp(&pair, key.Namespace, key.Name) != nil {
			continue
		}
		if originals[pair.Addon] == nil {
			originals[pair.Addon] = map[string]bool{}
		}
		for _, image := range pair.Images() {
			if image.Original != "" && image.Deployed != "" && image.Err == nil {
				originals[pair.Addon][image.Original] = true
			}
		}
	}
	return originals
}

func (p *Pair) resolve(original string) Image {
	answer, err := p.Image(resolver.Question{Image: original})
	return Image{Original: original, Answer: answer, Err: faultOf(err)}
}

func faultOf(err error) *resolver.Error {
	fault, _ := errors.AsType[*resolver.Error](err)
	return fault
}

// trace maps a deployed image back through the rules. It is in order if any
// original resolves to it, and an override is never undone.
func (p *Pair) trace(deployed string, templated []Image) Image {
	origins, flattened, ruled := p.unmirror(deployed)
	if i := slices.IndexFunc(templated, func(t Image) bool { return t.Image == deployed }); i >= 0 {
		image := templated[i]
		image.unruled = ruled && len(origins) == 0 && !flattened && image.Image == image.Unmirrored
		return image
	}
	untraced := Image{Answer: resolver.Answer{Image: deployed}}
	if flattened {
		return untraced
	}
	var inOrder, others []Image
	for _, origin := range origins {
		switch image := p.resolve(origin); {
		case image.Image == deployed:
			inOrder = append(inOrder, image)
		case image.Err == nil || image.Err.Code != resolver.InvalidRequest:
			others = append(others, image)
		}
	}
	switch {
	case len(inOrder) > 1:
		for _, image := range inOrder {
			untraced.Candidates = append(untraced.Candidates, image.Original)
		}
		return untraced
	case len(inOrder) == 1:
		return inOrder[0]
	case len(others) > 0:
		return others[0]
	}
	image := p.resolve(deployed)
	image.unruled = ruled && image.Image == deployed
	return image
}

// unmirror returns the texts that a rule turns into deployed, those of the longest
// mirror first; whether an empty source does; and whether any rule is in force.
func (p *Pair) unmirror(deployed string) (origins []string, flattened, ruled bool) {
	var rules []state.Rule
	config, annotation := p.Lists()
	for _, list := range [...]*state.Rules{config, annotation} {
		if list == nil {
			continue
		}
		for _, rule := range list.List {
			ruled = true
			switch source, mirror := rule.Trimmed(); {
			case source == "":
				flattened = flattened || p.flattens(mirror, deployed)
			case strings.HasPrefix(deployed, mirror) && (mirror != "" || deployed[0] == '/'):
				rules = append(rules, state.Rule{Source: source, Mirror: mirror})
			}
		}
	}
	slices.SortStableFunc(rules, func(a, b state.Rule) int { return cmp.Compare(len(b.Mirror), len(a.Mirror)) })
	for _, rule := range rules {
		if origin := rule.Source + deployed[len(rule.Mirror):]; !slices.Contains(origins, origin) {
			origins = append(origins, origin)
		}
	}
	return origins, flattened, ruled
}

// flattens reports whether deployed lies directly under the mirror of an empty
// source, and that rule isn't beaten by another for every image.
func (p *Pair) flattens(mirror, deployed string) bool {
	if path.Dir(deployed) != cmp.Or(mirror, ".") {
		return false
	}
	stranger := p.resolve("unknown.invalid/" + imageref.LastSegment(deployed))
	return stranger.Err == nil && path.Dir(stranger.Image) == path.Dir(deployed)
}

// Is reports whether the deployed image or its original is the wanted one,
// normalised. A wanted image without a version stands for all its versions.
func (image Image) Is(wanted imageref.Ref) bool {
	wanted = wanted.Normalized()
	return slices.ContainsFunc(append([]string{image.Deployed, image.Original}, image.Candidates...), func(text string) bool {
		ref := imageref.Split(text).Pulled()
		return ref.Name == wanted.Name && (wanted.Tag == "" || wanted.Tag == ref.Tag) && (wanted.Digest == "" || wanted.Digest == ref.Digest)
	})
}
