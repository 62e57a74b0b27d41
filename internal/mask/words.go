package mask

import (
	"regexp"
	"strings"
	"sync"
)

var (
	quotationOrWord = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'|` + "`[^`]*`" + `|\S+`)
	})
	plainWord = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:[A-Z]?[a-z]{0,15}(?:'[a-z]{1,2})?|[A-Z]{2,4}|i/o|x509|=|\*\*\*` +
			`|\d{1,3}(?:\.\d+)?(?:ms|s)?` + // a status, a count or a time
			`|\d{1,3}(?:\.\d{1,3}){3}(?::\d{1,5})?|(?:localhost|[a-z][\w-]*(?:\.[\w-]+)+|\[[\da-f:]+\]):\d{1,5})$`) // an address
	})
	urlHost = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^"?([a-z][a-z\d+]*://)(?:\S*@)?([\w.-]+(?::\d{1,5})?)(?:[/?"]|$)`)
	})
)

// AllButPlainWords is for a stranger's message, which may quote a secret that is not known. It keeps
// ordinary words, small numbers, network addresses and the hosts of URLs, and hides all else,
// including whatever is in quotes.
func AllButPlainWords(text string) string {
	return quotationOrWord().ReplaceAllStringFunc(Passwords(text), func(word string) string {
		opened := strings.TrimLeft(word, "(")
		core := strings.TrimRight(opened, ".,:;)")
		before, after := word[:len(word)-len(opened)], opened[len(core):]
		if plainWord().MatchString(core) {
			return word
		}
		if address := urlHost().FindStringSubmatch(core); address != nil {
			return before + address[1] + address[2] + after
		}
		return before + Hidden + after
	})
}
