// Package resolver makes every decision of addon-resolver: which image an addon
// runs on a cluster, whether it belongs there, and with which values.
//
// It is pure. An answer depends on a hub and a question alone; the cache only
// saves time. [Resolver.Pair] gathers what the hub says about one cluster and
// addon, and the methods of [Pair] ask the questions.
//
// Programs reach it through the gRPC API; see package api/client.
package resolver
