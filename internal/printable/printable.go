// Package printable makes users' text safe for a terminal or a log line. All but [Escape]
// also hide the passwords in URLs and data source names.
package printable

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mca/mca/internal/mask"
)

// longest is how many bytes of a name or a value a message shows.
const longest = 100

// Escape spells control characters and invalid bytes as Go does, and leaves the rest.
func Escape(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, width := utf8.DecodeRuneInString(text)
		if strconv.IsPrint(r) && (r != utf8.RuneError || width > 1) {
			out.WriteString(text[:width])
		} else {
			out.WriteString(strings.Trim(strconv.Quote(text[:width]), `"`))
		}
		text = text[width:]
	}
	return out.String()
}

// Cut shortens a name or a value that is too long for a message.
func Cut(text string) string { return cut(text, longest) }

// Name is Cut for a name that stands without quotes, where an empty one could not be seen.
func Name(name string) string { return cmp.Or(Cut(name), `""`) }

// Excerpt shortens the words of an error that may quote a whole value.
func Excerpt(text string) string { return cut(text, 4*longest) }

// cut hides passwords first, since a part of one could not be recognised.
func cut(text string, length int) string {
	text = mask.Passwords(text)
	if len(text) <= length {
		return text
	}
	return strings.ToValidUTF8(text[:length], "") + "..."
}

// Quote shows a value in a message.
func Quote(text string) string { return strconv.Quote(Cut(text)) }

// OneLine is Escape for a text of several lines, such as a joined error, which it parts with semicolons.
func OneLine(text string) string { return Escape(strings.ReplaceAll(text, "\n", "; ")) }

// ShellQuote returns text as one word of a shell's command line, in single quotes.
func ShellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// ShellWord is [ShellQuote] for a message: it leaves out quotes that are not needed.
func ShellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/=@%^"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return ShellQuote(text)
}
