// Package version says which build this is.
package version

import "runtime/debug"

// String returns the module's version as the Go toolchain stamped it: a tag, a
// pseudo-version with the commit, or "(devel)".
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
