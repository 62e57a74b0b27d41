package script

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mca/mca/internal/openmpi/mpirun"
	"github.com/mca/mca/internal/settings/limit"
)

// This file expands a shell's words, with [mpirun.Unknown] for whatever only a run would show.

// A piece is one part of a word, expanded.
type piece struct {
	text string
	// splits says that blanks in it part words. An array's elements have a piece between them that is such a blank.
	splits bool
}

// text expands a word that is not split, such as the value of an assignment.
func (sh *shell) text(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	var text strings.Builder
	for _, p := range sh.pieces(word.Parts, false) {
		text.WriteString(p.text)
	}
	return text.String()
}

// fields expands words into the arguments of a command.
func (sh *shell) fields(words ...*syntax.Word) (fields []Word) {
	for _, word := range words {
		if word == nil {
			continue
		}
		var field strings.Builder
		started := false
		end := func() {
			if started {
				fields = append(fields, Word{Text: field.String(), Line: sh.line(word.Pos())})
			}
			field.Reset()
			started = false
		}
		for _, p := range sh.pieces(word.Parts, false) {
			if !p.splits {
				field.WriteString(p.text)
				started = true
				continue
			}
			for _, c := range []byte(p.text) {
				if c == ' ' || c == '\t' || c == '\n' {
					end()
				} else {
					field.WriteByte(c)
					started = true
				}
			}
		}
		end()
	}
	return fields
}

func (sh *shell) pieces(parts []syntax.WordPart, quoted bool) (pieces []piece) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			pieces = append(pieces, piece{text: literal(part.Value, quoted)})
		case *syntax.SglQuoted:
			pieces = append(pieces, piece{text: sh.singleQuoted(part)})
		case *syntax.DblQuoted:
			pieces = append(append(pieces, piece{}), sh.pieces(part.Parts, true)...)
		case *syntax.ParamExp:
			pieces = append(pieces, sh.parameter(part, quoted)...)
		default:
			pieces = append(pieces, piece{text: mpirun.Unknown})
		}
	}
	return pieces
}

// literal removes the backslashes of a text. What has braces may be expanded, or be a template's.
func literal(text string, quoted bool) string {
	text = strings.ReplaceAll(text, "{", mpirun.Unknown)
	if rest, inHome := strings.CutPrefix(text, "~"); inHome && !quoted {
		text = mpirun.Unknown + rest
	}
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0) {
			i++
		}
		plain.WriteByte(text[i])
	}
	return plain.String()
}

func (sh *shell) singleQuoted(part *syntax.SglQuoted) string {
	switch {
	case strings.Contains(part.Value, "{{"):
		return strings.ReplaceAll(part.Value, "{{", mpirun.Unknown)
	case part.Dollar:
		return unescape(part.Value)
	case sh.language == Dockerfile: // it joins lines before the shell sees them
		return strings.ReplaceAll(part.Value, "\\\n", "")
	}
	return part.Value
}

// unescape reads the two escapes that settings are written with. After any other, the text is unknown.
func unescape(text string) string {
	return strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\`, mpirun.Unknown).Replace(text)
}

func (sh *shell) parameter(p *syntax.ParamExp, quoted bool) []piece {
	unknown := []piece{{text: mpirun.Unknown}}
	if p.Param == nil || p.Excl || p.Length || p.Width || p.IsSet || p.Flags != nil || p.Slice != nil || p.Repl != nil || p.Exp != nil ||
		p.Names != 0 || len(p.Modifiers) > 0 {
		return unknown
	}
	// Zsh splits no variable.
	splits := !quoted && sh.language != Zsh
	if p.Index == nil {
		return []piece{{sh.valueOf(p.Param.Value), splits}}
	}
	if index, ok := p.Index.(*syntax.Word); !ok || index.Lit() != "@" {
		return unknown
	}
	var pieces []piece
	for i, element := range sh.elementsOf(p.Param.Value) {
		if i > 0 {
			pieces = append(pieces, piece{" ", true})
		}
		pieces = append(pieces, piece{element, splits})
	}
	return pieces
}

func (sh *shell) valueOf(name string) string {
	value := sh.lookUp(name).value
	if sh.volatile[name] || !sh.mayExpand(len(value)) {
		return mpirun.Unknown
	}
	return value
}

func (sh *shell) elementsOf(name string) []string {
	elements, size := sh.lookUp(name).elements, 0
	if sh.expandedBytes < limit.FileBytes {
		for _, element := range elements {
			size += len(element) + 1
		}
	}
	if elements == nil || sh.volatile[name] || !sh.mayExpand(size) {
		return []string{mpirun.Unknown}
	}
	return slices.Clone(elements)
}

// mayExpand bounds what variables add to a script, since each line can double one.
func (s *state) mayExpand(bytes int) bool {
	s.expandedBytes += bytes
	return bytes <= limit.ValueBytes/2 && s.expandedBytes < limit.FileBytes
}
