package mask

import (
	"slices"
	"strings"
)

// This file finds the passwords that a key names, as in password=x.

var (
	passwordKeyEndings = []string{
		"password", "passwd", "passphrase", "pwd", "secret", "token", "apikey", "secretkey", "accesskey", "accountkey",
		"signature", "authorization",
	}
	keySeparators = strings.NewReplacer("_", "", "-", "")
)

// IsPasswordKey reports whether key names a password or the like, as sslpassword and api_key do.
func IsPasswordKey(key string) bool {
	key = keySeparators.Replace(strings.ToLower(key))
	return key == "pass" || key == "sig" ||
		slices.ContainsFunc(passwordKeyEndings, func(ending string) bool { return strings.HasSuffix(key, ending) })
}

// lastKey returns the name that text ends with.
func lastKey(text string) string {
	start := len(text)
	for start > 0 && (isAlphanumeric(text[start-1]) || text[start-1] == '_' || text[start-1] == '-') {
		start--
	}
	return text[start:]
}

func replacePairs(text string, found func(string)) string {
	var out strings.Builder
	for {
		before, after, isPair := strings.Cut(text, "=")
		out.WriteString(before)
		if !isPair {
			return out.String()
		}
		out.WriteByte('=')
		text = after
		trimmed := strings.TrimRight(before, " ")
		key := lastKey(trimmed)
		beforeKey := strings.TrimSuffix(trimmed, key)
		inQuery := strings.HasSuffix(beforeKey, "?") || strings.HasSuffix(beforeKey, "&")
		if !IsPasswordKey(key) && (!inQuery || key != "key" && key != "auth") {
			continue
		}
		value := after
		if trimmed != before {
			// Drivers allow "password = x". With another key, that is one of our own messages.
			if !strings.EqualFold(key, "password") && !strings.EqualFold(key, "pwd") {
				continue
			}
			value = strings.TrimLeft(after, " ")
		}
		isFolder := strings.HasSuffix(key, "PWD") && strings.HasPrefix(value, "/") && !strings.Contains(before, ";")
		if isFolder {
			continue
		}
		password := value[:valueLength(value, beforeKey)]
		if password == "" || password == "true" || password == "false" {
			continue
		}
		found(strings.Trim(password, "'{}"))
		out.WriteString(after[:len(after)-len(value)] + Hidden)
		text = value[len(password):]
	}
}

// valueLength measures the value that text starts with. What came before its key tells the syntax:
// a URL's query, the semicolons of ODBC and ADO.NET, or the blanks of PostgreSQL.
func valueLength(text, beforeKey string) int {
	switch beforeKey = strings.TrimRight(beforeKey, " "); {
	case strings.HasPrefix(text, "'"):
		return enclosedLength(text, '\'')
	case strings.HasPrefix(text, "{"):
		return enclosedLength(text, '}')
	case strings.HasSuffix(beforeKey, "?"), strings.HasSuffix(beforeKey, "&"):
		return lengthBefore(text, "&"+blanks)
	case strings.HasSuffix(beforeKey, ";"), strings.Contains(text[:lengthBefore(text, "=")], ";") && strings.Contains(text, "="):
		return lengthBefore(text, ";\r\n")
	}
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if strings.IndexByte(blanks, text[i]) >= 0 {
			return i
		}
	}
	return len(text)
}

// enclosedLength measures a value up to its closing mark, which is escaped by a backslash or by doubling.
func enclosedLength(text string, closing byte) int {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\', text[i] == closing && i+1 < len(text) && text[i+1] == closing:
			i++
		case text[i] == closing:
			return i + 1
		}
	}
	return len(text)
}

func lengthBefore(text, ends string) int {
	if i := strings.IndexAny(text, ends); i >= 0 {
		return i
	}
	return len(text)
}
