package scalar

import (
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/mca/mca/internal/settings/limit"
)

// A Literal is an unquoted value whose spelling says more than the value that a parser made of
// it: 0x1f and +15550100 may be meant as text, and 10.000 as ten thousand.
type Literal struct {
	Value   any
	Written string
	// Unsure says that the file also spells this value in another way, which may be the one that was used here.
	Unsure bool
}

func (l Literal) String() string { return l.Written }

// MarshalJSON keeps the spelling, so that two lists print alike only if they mean the same.
func (l Literal) MarshalJSON() ([]byte, error) {
	if json.Valid([]byte(l.Written)) {
		return []byte(l.Written), nil
	}
	return json.Marshal(l.Written)
}

// Parsed returns raw with the parser's value in place of each [Literal]. It leaves raw as it is.
func Parsed(raw any) any {
	switch raw := raw.(type) {
	case Literal:
		return raw.Value
	case []any:
		items := make([]any, len(raw))
		for i, item := range raw {
			items[i] = Parsed(item)
		}
		return items
	case map[string]any:
		table := make(map[string]any, len(raw))
		for key, item := range raw {
			table[key] = Parsed(item)
		}
		return table
	}
	return raw
}

// NumberText is [Text] for a type that reads a number. It keeps a [Literal]'s spelling only if
// that is ambiguous, so that the type can say so.
func NumberText(raw any) (string, error) {
	if l, ok := raw.(Literal); ok && !isAmbiguous(l.Written) {
		return Text(l.Value)
	}
	return Text(raw)
}

func isAmbiguous(number string) bool { return hasThousandsPoint(number) || hasOctalZero(number) }

// KeepSpellings puts a [Literal] in place of each leaf of tree that a parser has respelt. No
// koanf parser tells how a value was written, so it looks in text for a word with that value.
func KeepSpellings(tree map[string]any, text []byte) {
	source := string(text)
	respelt := map[string]bool{}
	for _, word := range unquotedWords(source) {
		if value, _, lossy := readWord(word); lossy {
			respelt[value] = true
		}
	}
	if len(respelt) == 0 {
		return
	}
	found := spellings{}
	for key, word := range unquotedWords(source) {
		value, isFloat, lossy := readWord(word)
		if !respelt[value] {
			continue
		}
		for _, key := range []string{key, anyKey} {
			found.add(leaf{key, value, isFloat}, word, lossy)
			if !isFloat && !lossy {
				found.add(leaf{key, value, true}, word, lossy) // JSON has only floats
			}
		}
	}
	found.mark(anyKey, tree, 0)
}

// A leaf is a value, as [Text] spells it, under the last part of a key.
type leaf struct {
	key, value string
	isFloat    bool
}

const anyKey = ""

type spelling struct {
	word          string
	lossy, unsure bool
}

type spellings map[leaf]spelling

func (s spellings) add(at leaf, word string, lossy bool) {
	known, seen := s[at]
	unsure := known.unsure || seen && known.word != word
	// Of several spellings, keep the one that draws a message.
	if !known.lossy || lossy && isAmbiguous(word) {
		known.word, known.lossy = word, lossy
	}
	known.unsure = unsure
	s[at] = known
}

func (s spellings) mark(key string, node any, depth int) any {
	if depth > limit.Depth {
		return node
	}
	switch node := node.(type) {
	case string:
	case []any:
		for i, item := range node {
			node[i] = s.mark(key, item, depth+1)
		}
	case map[string]any:
		for name, item := range node {
			node[name] = s.mark(lastPart(name), item, depth+1)
		}
	case map[any]any:
		for name, item := range node {
			node[name] = s.mark(lastPart(fmt.Sprint(name)), item, depth+1)
		}
	default:
		value, _ := Text(node)
		_, isFloat := node.(float64)
		found, ok := s[leaf{key, value, isFloat}]
		if !ok {
			found = s[leaf{anyKey, value, isFloat}]
		}
		if found.lossy {
			return Literal{Value: node, Written: found.word, Unsure: found.unsure}
		}
	}
	return node
}

func lastPart(key string) string {
	return strings.Trim(key[strings.LastIndexByte(key, '.')+1:], `"'`)
}

// unquotedWords yields the words of TOML, YAML or JSON that may be values, each with the key
// before it. A word after a # has no key, but is not skipped: the # may be part of a string.
func unquotedWords(source string) iter.Seq2[string, string] {
	return func(yield func(key, word string) bool) {
		var key, previous string
		start, inComment := 0, false
		for i := 0; i <= len(source); i++ {
			c := byte('\n')
			if i < len(source) {
				c = source[i]
			}
			switch c {
			case ' ', '\t', '\r', '\n', ',', '[', ']', '{', '}', '=', '#':
			case ':':
				if i > 0 && isDigit(source[i-1]) && i+1 < len(source) && isDigit(source[i+1]) {
					continue // a time of day
				}
			default:
				continue
			}
			word := source[start:i]
			start = i + 1
			if word != "" {
				previous = word
			}
			switch {
			case c == '=' || c == ':':
				if !inComment {
					key = lastPart(previous)
				}
			case word == "":
			case inComment && !yield(anyKey, word), !inComment && !yield(key, word):
				return
			}
			inComment = c == '#' || inComment && c != '\n'
		}
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// readWord returns the value that a parser would make of word, as [Text] spells it, and whether
// that loses something.
func readWord(word string) (value string, isFloat, lossy bool) {
	switch {
	case word == "True" || word == "TRUE" || word == "False" || word == "FALSE":
		return strings.ToLower(word), false, true
	case !isDigit(word[0]) && word[0] != '+' && word[0] != '-', word[0] != '0' && isDecimal(word):
		return word, false, false
	case len(word) == len("07:30") && word[2] == ':':
		return word + ":00", false, true
	}
	digits := strings.ReplaceAll(word, "_", "")
	if n, err := strconv.ParseInt(digits, 0, 64); err == nil {
		value = strconv.FormatInt(n, 10)
		return value, false, value != word
	}
	if n, err := strconv.ParseUint(digits, 0, 64); err == nil {
		value = strconv.FormatUint(n, 10)
		return value, false, value != word
	}
	if x, err := strconv.ParseFloat(digits, 64); err == nil {
		value = strconv.FormatFloat(x, 'f', -1, 64)
		return value, true, value != word
	}
	return word, false, false
}
