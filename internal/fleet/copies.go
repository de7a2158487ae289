package fleet

import (
	"cmp"
	"slices"
	"strings"
)

// Copy is an image that a mirror must hold.
type Copy struct {
	Source, Destination string
	// Problem says why one of the two is unknown.
	Problem  string
	Clusters int32
}

// Copies returns what the clusters need in their mirrors, for one addon or, if
// that is empty, for all. They are sorted by destination, source and problem.
func (f *Fleet) Copies(clusters []string, addon string) []Copy {
	type tally struct {
		clusters int32
		last     string
	}
	tallies := map[Copy]tally{}
	count := func(c Copy, cluster string) {
		if t := tallies[c]; t.last != cluster {
			tallies[c] = tally{clusters: t.clusters + 1, last: cluster}
		}
	}
	for _, cluster := range clusters {
		for pair := range f.Pairs(cluster) {
			if addon != "" && pair.Addon != addon || !pair.Active() {
				continue
			}
			for _, image := range append(pair.Images(), f.expected(pair)...) {
				if c, needed := image.copy(); needed {
					count(c, cluster)
				}
			}
		}
	}
	copies := make([]Copy, 0, len(tallies))
	for c, t := range tallies {
		c.Clusters = t.clusters
		copies = append(copies, c)
	}
	slices.SortFunc(copies, func(a, b Copy) int {
		return cmp.Or(cmp.Compare(a.Destination, b.Destination), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Problem, b.Problem))
	})
	return copies
}

func (image Image) copy() (Copy, bool) {
	switch {
	case image.Err != nil:
		return Copy{Problem: image.Original + " resolves to no image: " + image.Err.Cause}, true
	case len(image.Candidates) > 0:
		return Copy{Destination: image.Image, Problem: "its origin is unknown: it is one of " + strings.Join(image.Candidates, ", ")}, true
	case image.Original == "":
		return Copy{Destination: image.Image, Problem: "its origin is unknown: a rule with an empty source can't be undone"}, true
	default:
		return Copy{Source: image.Unmirrored, Destination: image.Image}, image.Unmirrored != image.Image
	}
}
