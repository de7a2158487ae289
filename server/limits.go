package server

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
)

// The limits on one request. docs/operations.md lists them with the others.
const (
	// maxBatch is above the 45,500 pairs of a full hub.
	maxBatch = 50_000
	// maxBatchSteps bounds the explanations in one batch.
	maxBatchSteps = 100_000
	// maxListed is for the images, variables and filters of one request, and maxPaths for its paths.
	maxListed = 1000
	maxPaths  = 100

	// An empty entry is 2 bytes on the wire and 200 in memory. So entries are counted
	// before a message is decoded, against limits that only a flood reaches.
	maxFields     = 4 * maxBatch
	maxJSONTokens = 40 * maxBatch
)

// A countingCodec is the protobuf codec, but refuses a message of too many fields.
// Counting the top level is enough: no message within a request has a list.
type countingCodec struct{ encoding.CodecV2 }

func newCodec() countingCodec { return countingCodec{encoding.GetCodecV2(protocodec.Name)} }

func (c countingCodec) Unmarshal(data mem.BufferSlice, message any) error {
	if data.Len() <= 2*maxFields {
		return c.CodecV2.Unmarshal(data, message)
	}
	whole := data.MaterializeToBuffer(mem.DefaultBufferPool())
	defer whole.Free()
	for rest, fields := whole.ReadOnlyData(), 0; len(rest) > 0; fields++ {
		if fields > maxFields {
			return overLimit("entries in a message", maxFields)
		}
		_, _, size := protowire.ConsumeField(rest)
		if size < 0 {
			break // the codec says what is wrong
		}
		rest = rest[size:]
	}
	return c.CodecV2.Unmarshal(mem.BufferSlice{whole}, message)
}

// countTokens does for a REST body what countingCodec does for a message.
func countTokens(body []byte) error {
	if len(body) <= maxJSONTokens {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for range maxJSONTokens {
		if _, err := decoder.ReadToken(); err != nil {
			return nil //nolint:nilerr // the end, or a fault that the gateway words better
		}
	}
	return overLimit("JSON tokens in a body", maxJSONTokens)
}
