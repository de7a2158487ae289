package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Edit replaces an image. The old and the new text must both be valid references.
type Edit struct {
	Image Image
	To    string
}

// Rewrite applies edits to the text in which [Find] found their images, and
// changes no other byte. Edits of one anchored scalar count once.
func Rewrite(text string, edits []Edit) (string, error) {
	byPosition := func(a, b Edit) int {
		return cmp.Or(cmp.Compare(a.Image.line, b.Image.line), cmp.Compare(a.Image.column, b.Image.column))
	}
	edits = slices.SortedFunc(slices.Values(edits), byPosition)
	edits = slices.CompactFunc(edits, func(a, b Edit) bool { return byPosition(a, b) == 0 })

	at := newCursor(text)
	at.offset = len(text) - len(strings.TrimPrefix(text, BOM))
	var out strings.Builder
	out.Grow(len(text) + len(text)/16)
	copied := 0
	for _, edit := range edits {
		at.seek(edit.Image.line, edit.Image.column)
		start, end, plain, found := locate(text, at.offset, edit.Image.Text)
		if !found || start < copied {
			return "", fmt.Errorf("line %d: image %q is written in a form that can't be rewritten; put it on one line, in quotes", edit.Image.line, edit.Image.Text)
		}
		out.WriteString(text[copied:start])
		if plain && needsQuotes(edit.To) {
			out.WriteString(`"` + edit.To + `"`)
		} else {
			out.WriteString(edit.To)
		}
		copied = end
	}
	out.WriteString(text[copied:])
	return out.String(), nil
}

// locate finds the characters of a scalar whose node starts at offset. A reference
// has no blank and no single quote, so only double quotes can spell it otherwise.
func locate(text string, offset int, image string) (start, end int, plain, found bool) {
	const blanks = " \t" + lineBreaks
	rest, plain := text[offset:], true
	skipTo := func(stops string) {
		if i := strings.IndexAny(rest, stops); i >= 0 {
			rest = rest[i:]
		} else {
			rest = ""
		}
	}
	for rest != "" {
		switch rest[0] {
		case '&', '!': // an anchor or a tag
			skipTo(blanks)
		case '#':
			skipTo(lineBreaks)
		case '|', '>':
			skipTo(lineBreaks)
			plain = false
		case '\'':
			rest, plain = rest[1:], false
		case '"':
			start = len(text) - len(rest) + 1
			length := strings.IndexByte(text[start:], '"')
			return start, start + length, false, length >= 0
		default:
			start = len(text) - len(rest)
			return start, start + len(image), plain, strings.HasPrefix(rest, image)
		}
		rest = strings.TrimLeft(rest, blanks)
	}
	return 0, 0, false, false
}

// needsQuotes reports whether a reference would not be read back as a string: a
// bare "1.10", "null" or "on", or an IPv6 host in brackets.
func needsQuotes(image string) bool {
	if strings.Contains(image, "/") {
		return image[0] == '['
	}
	printed, err := yaml.Marshal(image)
	return err != nil || string(printed) != image+"\n"
}
