package mask

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// This file finds the password of user:password@host. It cannot use net/url: people leave such
// characters as / and @ unescaped, and the message about that very mistake must not show them.

var (
	// driverAddress is what follows the password in a data source name of MySQL's driver.
	driverAddress = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`@(?:[a-z][\w-]*\(|/)`) })
	// port is what follows the colon of a host, as opposed to that of a user.
	port = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{1,5}(?:[/?#,;]|[:.)]?\s)`) })
)

// A span is the place of a password, and is empty if there is none.
type span struct{ start, end int }

func replaceUserInfo(text string, found func(string)) string {
	if !strings.Contains(text, "@") {
		return text
	}
	var out strings.Builder
	// replace writes text up to the end of the password, and returns the rest.
	replace := func(text string, password span) string {
		if password.start == password.end {
			return text
		}
		found(text[password.start:password.end])
		out.WriteString(text[:password.start] + Hidden)
		return text[password.end:]
	}
	for line := range strings.Lines(text) {
		for i, part := range strings.SplitAfter(line, "://") {
			if i > 0 {
				part = replace(part, passwordOfURL(part))
			}
			for address := driverAddress().FindStringIndex(part); address != nil; address = driverAddress().FindStringIndex(part) {
				out.WriteString(replace(part[:address[1]], passwordForDriver(part[:address[0]])))
				part = part[address[1]:]
			}
			for n, word := range strings.SplitAfter(part, " ") {
				if isRestOfURL := i > 0 && n == 0; !isRestOfURL {
					word = replace(word, passwordOfWord(word))
				}
				out.WriteString(word)
			}
		}
	}
	return out.String()
}

// passwordOfURL looks at what follows "://".
func passwordOfURL(text string) span {
	at := strings.IndexByte(text, '@')
	colon := lengthBefore(text, ":/?#["+blanks)
	if at < 0 {
		return span{}
	}
	// A long name without a password is a token, as in https://TOKEN@example.com.
	const shortestToken = 20
	name := text[:min(colon, at)]
	isWords := name == strings.ToLower(name) && strings.ContainsAny(name, "-.")
	if at <= colon+1 && len(name) >= shortestToken && strings.ContainsAny(name, "0123456789") && !isWords {
		return span{0, len(name)}
	}
	if !strings.HasPrefix(text[colon:], ":") {
		return span{}
	}
	// A password can start as a port does, so the name before it must look like a host's too.
	isHost := strings.Contains(name, ".") || name == "localhost" || strings.ContainsAny(text[:at], blanks+",")
	if isHost && port().MatchString(text[colon+1:]) {
		return span{}
	}
	if at < colon { // the user's name has an @, or the colon is not the user's
		text = text[:lengthBefore(text, blanks)]
	}
	return passwordAfter(text, colon)
}

// passwordAfter returns what lies between a colon and the last @ that can come before a host.
func passwordAfter(text string, colon int) span {
	end := colon + lengthBefore(text[colon:], "@")
	if end == len(text) {
		return span{}
	}
	for {
		between, _, more := strings.Cut(text[end+1:], "@")
		_, query, _ := strings.Cut(between, "?")
		if !more || strings.ContainsAny(between, blanks) || strings.Contains(query, "=") {
			return span{colon + 1, end}
		}
		end += 1 + len(between)
	}
}

// passwordForDriver looks at what precedes "@tcp(". That form is sure enough to allow for blanks.
func passwordForDriver(text string) span {
	offset := 0
	for _, word := range strings.SplitAfter(text, " ") {
		// The colon that ends a word belongs to a message around the name.
		if colon := strings.IndexByte(word, ':'); colon >= 0 && word[colon+1:] != " " && !port().MatchString(word[colon+1:]) {
			return span{offset + colon + 1, len(text)}
		}
		offset += len(word)
	}
	return span{}
}

// addressSchemes are followed by a name and an @, but by no password.
var addressSchemes = []string{"mailto", "sip", "sips", "xmpp", "acct", "npm"}

// passwordOfWord finds user:password@host:port without a scheme, and passes over its lookalikes:
// search paths, lists of hosts, mail addresses and the digests of images.
func passwordOfWord(word string) span {
	user, rest, hasColon := strings.Cut(word, ":")
	if !hasColon || !strings.Contains(rest, "@") {
		return span{}
	}
	if slices.Contains(addressSchemes, strings.ToLower(lastKey(user))) {
		name, _, hasPassword := strings.Cut(rest[:strings.IndexByte(rest, '@')], ":")
		if !hasPassword || strings.Contains(name, ",") {
			return span{}
		}
		return passwordAfter(word, len(user)+1+len(name))
	}
	isPath := strings.ContainsAny(user, `/\`) || strings.ContainsAny(rest[:1], `/\~`)
	isList := port().MatchString(rest) || strings.Contains(user, "@") && strings.Contains(rest, ",")
	if isPath || isList || strings.Contains(rest, "@sha256:") || strings.Contains(rest, ":@") {
		return span{}
	}
	// Without a port or a path, it is more likely a label and a mail address, as in group:ops@example.com.
	if host := strings.TrimRight(rest[strings.LastIndexByte(rest, '@'):], ":"+blanks); !strings.ContainsAny(host, ":/") {
		return span{}
	}
	return passwordAfter(word, len(user))
}
