// Package mask hides secrets in text: passwords that it recognises by their place in a URL or a
// data source name, and the members of a [Set] of known secrets. All of it is safe for concurrent
// use, and takes time in proportion to the text.
package mask

import (
	"strconv"
	"strings"
)

// Hidden stands in for a secret.
const Hidden = "***"

// Passwords returns text with [Hidden] for each password in it. JSON stays valid.
func Passwords(text string) string {
	return replacePasswords(text, func(string) {})
}

// FindPasswords returns what [Passwords] would hide.
func FindPasswords(text string) []string {
	var found []string
	replacePasswords(text, func(password string) { found = append(found, password) })
	return found
}

// replacePasswords treats each string in double quotes as a text of its own, since messages and
// JSON quote values, and a password ends where its value does.
func replacePasswords(text string, found func(string)) string {
	if !strings.ContainsAny(text, `@="`) {
		return text
	}
	var out strings.Builder
	previous := "" // the last quoted string, which may be a key of JSON
	for text != "" {
		plain, quoted, rest := cutQuoted(text)
		out.WriteString(replaceInPlain(plain, found))
		if quoted == "" {
			break
		}
		content, err := strconv.Unquote(quoted)
		if err != nil {
			content = quoted[1 : len(quoted)-1]
		}
		isJSONValue := strings.TrimSpace(plain) == ":" && IsPasswordKey(previous)
		isPairValue := strings.HasSuffix(plain, "=") && IsPasswordKey(lastKey(plain[:len(plain)-1]))
		if content != "" && (isJSONValue || isPairValue) {
			found(content)
			quoted = `"` + Hidden + `"`
		} else if masked := replacePasswords(content, found); masked != content {
			quoted = strconv.Quote(masked)
		}
		out.WriteString(quoted)
		previous, text = content, rest
	}
	return out.String()
}

// cutQuoted splits text around its first string in double quotes. Quotes within a word do not
// count, since they may be part of a password.
func cutQuoted(text string) (before, quoted, after string) {
	start := -1
	for i := 0; i < len(text); i++ {
		switch {
		case start >= 0 && text[i] == '\\':
			i++
		case text[i] != '"':
		case start < 0:
			if i == 0 || strings.IndexByte(blanks+"[{(,:=", text[i-1]) >= 0 {
				start = i
			}
		case i+1 < len(text) && (text[i+1] == '@' || isAlphanumeric(text[i+1])):
			start = -1
		default:
			return text[:start], text[start : i+1], text[i+1:]
		}
	}
	return text, "", ""
}

const blanks = " \t\r\n"

func replaceInPlain(text string, found func(string)) string {
	return replacePairs(replaceUserInfo(text, found), found)
}

func isAlphanumeric(c byte) bool { return isDigit(c) || isLetter(c) }
func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isLetter(c byte) bool       { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
