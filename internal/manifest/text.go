package manifest

import (
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the limit on manifests that are searched for images, in bytes.
const MaxSize = 32 << 20

// BOM is the byte-order mark, in UTF-8.
const BOM = "\ufeff"

// SizeError is input over a limit of that many bytes.
type SizeError int

func (limit SizeError) Error() string {
	return fmt.Sprintf("the input is over the size limit of %d MiB", limit>>20)
}

// ReadText reads at most limit bytes, and returns them as UTF-8 without a byte-order mark.
func ReadText(r io.Reader, limit int) ([]byte, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, int64(limit)+1))
	if len(text) > limit {
		return nil, SizeError(limit)
	}
	return text, err
}
