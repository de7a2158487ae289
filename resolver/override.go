package resolver

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/addon-resolver/addon-resolver/internal/imageref"
	"github.com/addon-resolver/addon-resolver/internal/state"
)

// override applies the first override that matches, alone: the request's, then
// the policies' by falling priority and by name.
func (p *Pair) override(ref imageref.Ref, steps *explanation) imageref.Ref {
	pulled := ref.Pulled()
	if i := firstMatch(p.requested, pulled); i >= 0 {
		return set(ref, p.requested[i].Set)
	}
	for _, policy := range p.hub.ImagePolicies() {
		if !policy.Covers(p.cluster, p.addonName) {
			continue
		}
		i := firstMatch(policy.Overrides, pulled)
		if i >= 0 {
			ref = set(ref, policy.Overrides[i].Set)
		}
		if steps != nil {
			steps.overrides(fmt.Sprintf("%s (priority %d)", describe("ImagePolicy", policy.Name), policy.Priority), policy.Overrides, i, ref)
		}
		if i >= 0 {
			break
		}
	}
	return ref
}

// firstMatch returns the index of the first override that selects an image, or -1.
func firstMatch(overrides []state.Override, pulled imageref.Ref) int {
	for i, o := range overrides {
		repository := o.Repository == "" || o.Repository == pulled.Name ||
			strings.HasSuffix(o.Repository, "/") && strings.HasPrefix(pulled.Name, o.Repository)
		if repository && (o.Tag == "" || o.Tag == pulled.Tag) {
			return i
		}
	}
	return -1
}

// set replaces the whole version or none of it: an old digest would silently win over a new tag.
func set(ref, to imageref.Ref) imageref.Ref {
	to.Name = cmp.Or(to.Name, ref.Name)
	if !to.Versioned() {
		to.Tag, to.Digest = ref.Tag, ref.Digest
	}
	return to
}
