package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	apiv1 "github.com/addon-resolver/addon-resolver/api/v1"
	"github.com/addon-resolver/addon-resolver/internal/manifest"
	"github.com/addon-resolver/addon-resolver/internal/transport"
)

// useStrictQueries installs the query parser, which the gateway keeps for the whole process.
var useStrictQueries = sync.OnceFunc(func() { runtime.SetQueryParameterParser(strictQueries{})(nil) })

// A gateway serves REST through a gRPC connection, so that both pass the same interceptors.
type gateway struct {
	mux       *runtime.ServeMux
	marshaler runtime.Marshaler
	gate      *gate
}

func (s *Server) newGateway(ctx context.Context) (*gateway, error) {
	useStrictQueries()
	// Unknown fields are not discarded: a misspelt one should be an error.
	marshaler := &runtime.JSONPb{MarshalOptions: protojson.MarshalOptions{EmitDefaultValues: true}}
	noHeader := func(string) (string, bool) { return "", false }
	mux := runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, marshaler),
		runtime.WithIncomingHeaderMatcher(noHeader),
		runtime.WithOutgoingHeaderMatcher(noHeader),
		runtime.WithMetadata(forwardOrigin),
		runtime.WithDisablePathLengthFallback(),
		runtime.WithDisableHTTPMethodOverride(),
	)
	err := errors.Join(apiv1.RegisterResolverServiceHandler(ctx, mux, s.conn), apiv1.RegisterFleetServiceHandler(ctx, mux, s.conn))
	return &gateway{mux: mux, marshaler: marshaler, gate: s.gate}, err
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if r.Method == http.MethodPost {
		if err := g.readBody(r); err != nil {
			g.fail(w, r, err)
			return
		}
	}
	g.mux.ServeHTTP(w, r)
}

// readBody replaces the body with one that is known to be within the limits.
func (g *gateway) readBody(r *http.Request) error {
	if g.gate.guard != nil { // a stranger's body is not worth reading
		if _, err := g.gate.guard.Authenticate(r.Context(), httpOrigin(r).Credentials); err != nil {
			return err
		}
	}
	if r.URL.RawQuery != "" {
		return invalid("query", errors.New("a POST takes its fields in the body, as JSON"))
	}
	if r.ContentLength > transport.MaxMessageSize {
		return invalid("body", manifest.SizeError(transport.MaxMessageSize))
	}
	body, err := manifest.ReadText(r.Body, transport.MaxMessageSize)
	if err != nil {
		return invalid("body", err)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return countTokens(body)
}

func (g *gateway) fail(w http.ResponseWriter, r *http.Request, err error) {
	ctx := runtime.NewServerMetadataContext(r.Context(), runtime.ServerMetadata{})
	runtime.HTTPError(ctx, g.mux, g.marshaler, w, r, toStatus(err))
}

// strictQueries is the gateway's query parser, but refuses a parameter that is no field.
type strictQueries struct{}

func (strictQueries) Parse(request proto.Message, query url.Values, inPath *utilities.DoubleArray) error {
	descriptor := request.ProtoReflect().Descriptor()
	fields := descriptor.Fields()
	for name := range query {
		if descriptor.ParentFile().Package() == "addonresolver.v1" && fields.ByJSONName(name) == nil && fields.ByTextName(name) == nil {
			known := make([]string, fields.Len())
			for i := range known {
				known[i] = fields.Get(i).JSONName()
			}
			return fmt.Errorf("query parameter %.100q is not one of %v", name, known)
		}
	}
	return (&runtime.DefaultQueryParser{}).Parse(request, query, inPath)
}
