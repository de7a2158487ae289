// Package v1alpha1 holds the two kinds that addon-resolver adds to a hub:
// [ImagePolicy] and [InstallPolicy]. Their CRDs are generated from it.
//
// +kubebuilder:object:generate=true
// +groupName=addon-resolver.io
package v1alpha1
