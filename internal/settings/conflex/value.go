package conflex

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/mca/mca/internal/settings/limit"
)

// settingValue splits the trimmed text after an = into the value and its trailing comment.
func settingValue(text string) (value, remark string, err error) {
	if text != "" && isQuote(text[0]) {
		value, remark, err = cutQuoted(text)
		remark = strings.TrimLeft(remark, blanks)
		if err == nil && remark != "" && commentMarker(remark) == "" {
			err = unexpected(remark, errAfterQuote)
		}
	} else {
		value, remark, err = cutUnquoted(text)
		err = cmp.Or(err, checkUnquoted(value))
	}
	if body, block := strings.CutPrefix(remark, "/*"); err == nil && block {
		if _, after, closed := strings.Cut(body, "*/"); !closed || after != "" {
			err = errValueBlock
		}
	}
	return value, remark, err
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

// cutQuoted splits text, which starts with a quote, after the closing one.
func cutQuoted(text string) (value, rest string, err error) {
	value, rest, closed := strings.Cut(text[1:], text[:1])
	switch {
	case closed:
		return value, rest, checkValue(value)
	case strings.ContainsFunc(value, curly):
		return "", "", errCurly
	}
	return "", "", errOpenQuote
}

// cutUnquoted splits an unquoted value from its comment. A marker inside a word, as in
// a URL, is part of the value.
func cutUnquoted(text string) (value, remark string, err error) {
	for i := range len(text) {
		if text[i] != '#' && text[i] != '/' {
			continue
		}
		marker := commentMarker(text[i:])
		if marker == "" {
			continue
		}
		before, _ := utf8.DecodeLastRuneInString(text[:i])
		spaced := atBoundary(text[i+len(marker):])
		switch {
		case invisible(before):
			return "", "", errInvisible
		case i > 0 && !strings.ContainsRune(blanks, before):
			continue
		case i == 0 && !spaced && marker != "#":
			continue // a path: //host/share or /*/lib
		case !spaced && (i == 0 || marker == "//"), splitsQuotes(text[:i], text[i:]):
			return "", "", errAmbiguous
		}
		return strings.TrimRight(text[:i], blanks), text[i:], nil
	}
	return text, "", nil
}

// splitsQuotes reports whether a quote that value opens could close in remark.
func splitsQuotes(value, remark string) bool {
	for _, quote := range [...]string{`"`, `'`} {
		if strings.Count(value, quote)%2 == 1 && strings.Contains(remark, quote) {
			return true
		}
	}
	return false
}

// checkUnquoted refuses an unquoted value that is not what it looks like.
func checkUnquoted(value string) error {
	first, _ := utf8.DecodeRuneInString(value)
	last, _ := utf8.DecodeLastRuneInString(value)
	switch {
	case invisible(first) || invisible(last):
		return errInvisible
	case curly(first):
		return errCurly
	}
	return checkValue(value)
}

func checkValue(value string) error {
	switch {
	case len(value) > limit.ValueBytes:
		return limit.ErrValue
	case !utf8.ValidString(value):
		return errEncoding
	}
	return nil
}
