// Package server is the transport of addon-resolver: the gRPC services, their REST
// gateway, authentication, limits, metrics and the web page. It decides nothing
// itself, and never contacts a registry.
//
// Run it with the command addon-resolver, and call it with package api/client.
package server
