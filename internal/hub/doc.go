// Package hub turns Kubernetes objects into the records of package state, from an
// API server ([Live]) or from files ([Files]), through one conversion.
//
// The conversion decodes only the fields that decide an answer, into types that
// fit v1alpha1 and v1beta1 alike. No whole object is ever built or kept.
package hub
