package scalar

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
)

// Split reads a list: items between commas, or a JSON array, whose items may hold commas.
func Split(text string) []string {
	if items, ok := jsonItems(text); ok {
		return items
	}
	var items []string
	for item := range strings.SplitSeq(Clean(text), ",") {
		if item = Clean(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func jsonItems(text string) ([]string, bool) {
	if !strings.HasPrefix(strings.TrimSpace(text), "[") {
		return nil, false
	}
	tree, err := JSON(text)
	array, isArray := tree.([]any)
	if err != nil || !isArray {
		return nil, false
	}
	items := make([]string, len(array))
	for i, item := range array {
		if items[i], err = Text(item); err != nil {
			return nil, false
		}
	}
	return items, true
}

// Join writes items so that [Split] reads them back: with commas where that is enough.
func Join(items []string) string {
	if text := strings.Join(items, ","); slices.Equal(Split(text), items) {
		return text
	}
	return ToJSON(items)
}

// ErrJSON says that text is no JSON. It hides the decoder's message, which quotes the text.
var ErrJSON = errors.New("is not valid JSON")

// JSON reads one JSON value, keeping its numbers as written.
func JSON(text string) (any, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var tree any
	if decoder.Decode(&tree) != nil {
		return nil, ErrJSON
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, ErrJSON
	}
	return tree, nil
}

// ToJSON writes a tree on one line, or "..." if JSON has no spelling for it.
func ToJSON(tree any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(tree) != nil {
		return "..."
	}
	return strings.TrimSuffix(text.String(), "\n")
}
