package state

import (
	"maps"
	"slices"
)

// Affected returns the clusters whose answers may differ from old's, those that are gone included.
func (h *Hub) Affected(old *Hub) map[string]struct{} {
	affected := map[string]struct{}{}
	for key := range h.tables[KindCluster].Since(old.tables[KindCluster]) {
		affected[key.Name] = struct{}{}
	}
	for key := range h.tables[KindInstallation].Since(old.tables[KindInstallation]) {
		affected[key.Namespace] = struct{}{}
	}
	configs := maps.Collect(h.tables[KindConfig].Since(old.tables[KindConfig]))
	changed := func(config Key) bool {
		_, found := configs[config]
		return found
	}
	switch {
	case h.sharedChange(old, changed):
		for key := range h.tables[KindCluster].All() {
			affected[key.Name] = struct{}{}
		}
	case len(configs) > 0:
		for key, mca := range All[*Installation](h) {
			if changed(mca.Spec.Config) || changed(mca.Config.Key) {
				affected[key.Namespace] = struct{}{}
			}
		}
	}
	return affected
}

// sharedChange reports whether an object has changed that may concern any cluster.
// A config is one only if a ClusterManagementAddOn names it.
func (h *Hub) sharedChange(old *Hub, changed func(config Key) bool) bool {
	for kind := range Kinds {
		shared := kind != KindCluster && kind != KindInstallation && kind != KindConfig && kind != KindWork
		if shared && h.tables[kind] != old.tables[kind] {
			return true
		}
	}
	for _, addon := range All[*Addon](h) {
		if changed(addon.Defaults.Config) || slices.ContainsFunc(addon.Placements, func(p PlacementConfigs) bool { return changed(p.Config) }) {
			return true
		}
	}
	return false
}
