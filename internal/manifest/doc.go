// Package manifest finds and rewrites the images in Kubernetes YAML and JSON.
//
// Images are found by shape, in any kind and at any depth. A rewrite never prints
// the parsed tree: it replaces each image's bytes in the text, so nothing else can change.
package manifest
