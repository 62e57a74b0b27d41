package scalar

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/mca/mca/internal/printable"
)

// Split returns the items between commas, without their blanks and quotes.
func Split(text string) []string {
	var items []string
	for item := range strings.SplitSeq(Clean(text), ",") {
		if item = Clean(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// jsonArray reads text that is meant as an array. An item such as [::1]:80 is not.
func jsonArray(text string) (items []any, meant bool, err error) {
	rest, opens := strings.CutPrefix(Clean(text), "[")
	if !opens {
		return nil, false, nil
	}
	if tree, err := JSON("[" + rest); err == nil {
		return tree.([]any), true, nil
	}
	first, _, _ := strings.Cut(rest, ",")
	if strings.ContainsAny(first, `"'`) || !strings.Contains(first, "]") {
		return nil, true, errArray
	}
	return nil, false, nil
}

var errArray = errors.New(`is neither a,b nor a JSON array such as ["a", "b"]`)

var thousandsComma = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[^\w.])(\d{1,3}(?:,\d{3})*(?:,0\d\d(?:,\d{3})*|,\d{3} ?[kKmMgGtT]i?[bB]?))(?:\D|$)`)
})

// CheckNumberList refuses a comma that groups thousands. Only a zero or a unit after it shows
// that, as in 1,000 and 1,500MB: 80,443 is two numbers.
func CheckNumberList(text string) error {
	match := thousandsComma().FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	return AmbiguousError("commas part the items, so write " + printable.Cut(strings.ReplaceAll(match[1], ",", "")) + " for one number")
}

// CheckDurationList refuses durations that only blanks part: 1m 30s may be one or two.
func CheckDurationList(text string) error {
	terms := durationTerms(text)
	if len(terms) < 2 || strings.ContainsAny(text, ",[") {
		return nil
	}
	advice := "write " + printable.Cut(strings.Join(terms, ",")) + " for a list"
	if _, err := Duration(text); err == nil {
		advice += " or " + printable.Cut(strings.Join(terms, "")) + " for one item"
	}
	return AmbiguousError(printable.Escape(advice))
}

// ErrPairs says that text is no list of pairs.
var ErrPairs = errors.New("is neither JSON nor pairs such as a=1,b=2")

// Pairs reads a table from text such as a=1,b=2. A value that holds a comma needs JSON.
func Pairs(text string) (any, error) {
	table := map[string]any{}
	for _, item := range Split(text) {
		key, value, isPair := strings.Cut(item, "=")
		key = Clean(key)
		if _, twice := table[key]; !isPair || key == "" || twice || strings.Count(value, `"`)%2 == 1 {
			return nil, ErrPairs
		}
		table[key] = Clean(value)
	}
	return table, nil
}

// Join writes items so that [Items] reads them back: with commas where that is enough.
func Join(items []string) string {
	text := strings.Join(items, ",")
	if _, isArray, _ := jsonArray(text); isArray || !slices.Equal(Split(text), items) {
		return ToJSON(items)
	}
	return text
}

// ErrJSON says that text is no JSON. It hides the decoder's message, which quotes the text.
var ErrJSON = errors.New("is not valid JSON")

// errEncoding stands where JSON would replace a byte with U+FFFD in silence.
var errEncoding = errors.New("has bytes that are not UTF-8")

// JSON reads one JSON value, keeping its numbers as written.
func JSON(text string) (any, error) {
	if !utf8.ValidString(text) {
		return nil, errEncoding
	}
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
