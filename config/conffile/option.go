package conffile

import "strings"

// option reads one --mca or -x.
func (l *lexer) option() error {
	flag, rest := cutName(l.rest)
	if !isFlag(flag) || !atBoundary(rest) {
		return unexpected(rest, errOption)
	}
	name, rest := cutName(strings.TrimLeft(rest, blanks))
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
	raw := l.rest
	if i := strings.IndexAny(raw, blanks); i >= 0 {
		raw = raw[:i]
	}
	value, rest := strings.TrimRight(raw, "\r"), l.rest[len(raw):]
	var err error
	switch {
	case value == "" || value == "=" || value == "#" || isFlag(value):
		return missing
	case value[0] == '#':
		return errAmbiguous
	case isQuote(value[0]):
		if value, rest, err = cutQuoted(l.rest); err == nil && !atBoundary(rest) {
			err = unexpected(rest, errAfterQuote)
		}
		if raw = l.rawQuoted(raw); kind == Option {
			// Open MPI trims an option's value on both sides of its quotes.
			raw = strings.Trim(strings.TrimSuffix(strings.TrimRight(raw[1:], padding), raw[:1]), padding)
		}
	default:
		err = checkBare(value)
	}
	if err != nil {
		return err
	}
	l.rest = rest
	l.emit(Token{Kind: kind, Name: l.name, Value: value, Raw: raw})
	return nil
}

// rawQuoted returns what Open MPI takes of the quoted value that starts with word:
// all up to the line's last such quote that a blank follows, or else the word alone.
func (l *lexer) rawQuoted(word string) string {
	start, quote := l.end-len(l.rest), word[0]
	// Searching once a line keeps a line of many options linear.
	last, known := l.lastQuote[quote]
	if !known {
		last = start + max(strings.LastIndex(l.rest, word[:1]+" "), strings.LastIndex(l.rest, word[:1]+"\t"))
		if l.lastQuote == nil {
			l.lastQuote = map[byte]int{}
		}
		l.lastQuote[quote] = last
	}
	if last <= start {
		return word
	}
	return l.source[start : last+1]
}

func isFlag(word string) bool { return word == "--mca" || word == "-mca" || word == "-x" }

// atBoundary reports whether a word ends where rest starts.
func atBoundary(rest string) bool { return rest == "" || strings.IndexByte(padding, rest[0]) >= 0 }
