package conflex

import "strings"

// option reads one --mca or -x.
func (l *lexer) option() error {
	flag, rest := CutName(l.rest)
	if !isFlag(flag) || !atBoundary(rest) {
		return unexpected(rest, errOption)
	}
	name, rest := CutName(strings.TrimLeft(rest, blanks))
	named := name != "" && !isFlag(name)
	if flag == "-x" {
		switch {
		case named && strings.HasPrefix(rest, "="):
			l.name, l.rest = name, rest[1:]
			return l.optionValue(Export, errExport)
		case named && atBoundary(rest):
			l.rest = rest
			l.emit(Token{Kind: Export, Name: name})
			return nil
		}
		return unexpected(rest, errExport)
	}
	if !named || !atBoundary(rest) {
		return unexpected(rest, errMCA)
	}
	l.name, l.rest = name, strings.TrimLeft(rest, blanks)
	return l.optionValue(Option, errMCA)
}

// optionValue reads one word or quoted value, or returns missing.
func (l *lexer) optionValue(kind Kind, missing error) error {
	word := l.rest
	if i := strings.IndexAny(word, blanks); i >= 0 {
		word = word[:i]
	}
	value, rest := strings.TrimRight(word, "\r"), l.rest[len(word):]
	var err error
	switch {
	case value == "" || value == "=" || value == "#" || isFlag(value):
		return missing
	case value[0] == '#':
		return errAmbiguous
	case isQuote(value[0]):
		value, rest, err = cutQuoted(l.rest)
		if err == nil && !atBoundary(rest) {
			err = unexpected(rest, errAfterQuote)
		}
	default:
		err = checkUnquoted(value)
	}
	if err != nil {
		return err
	}
	l.rest = rest
	l.emit(Token{Kind: kind, Name: l.name, Value: value})
	return nil
}

func isFlag(word string) bool { return word == "--mca" || word == "-mca" || word == "-x" }

// atBoundary reports whether a word ends where rest starts.
func atBoundary(rest string) bool { return rest == "" || strings.IndexByte(padding, rest[0]) >= 0 }
