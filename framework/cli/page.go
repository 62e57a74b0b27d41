package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework/cli/internal/screen"
	"github.com/mca/mca/internal/printable"
)

// A page lays the commands' results out.
type page struct{ *screen.Page }

func newPage(out io.Writer) *page { return &page{screen.NewPage(out)} }

// escapeLines is escape for a message that is laid out with line breaks and tabs.
func escapeLines(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = printable.Escape(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

// printJSON prints value with the given indent, or on one line if that is "".
func printJSON(out io.Writer, value any, indent string) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// JSON lets DEL and the C1 controls through, and terminals obey them.
	var text bytes.Buffer
	for _, r := range encoded.String() {
		if r == '\n' || strconv.IsPrint(r) {
			text.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
	}
	_, err := text.WriteTo(out)
	return err
}

// printList prints items as a JSON list, even if there are none.
func printList[T any](out io.Writer, items []T) error {
	return printJSON(out, append([]T{}, items...), "  ")
}

// readable spells one of a parameter's values for people: sizes have units, and blanks show.
func readable(info config.Info, value string) string {
	if n, err := strconv.ParseInt(value, 10, 64); err == nil && info.Type == "size" {
		return config.Size(n).String()
	}
	if value == "" || value != strings.TrimSpace(value) {
		return strconv.Quote(value)
	}
	return printable.Escape(value)
}
