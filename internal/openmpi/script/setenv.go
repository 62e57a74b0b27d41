package script

import (
	"regexp"
	"strings"
	"sync"

	"github.com/mca/mca/internal/openmpi/mpirun"
)

// Modulefiles and scripts of the C shell are not parsed. Only a line that is one setenv counts.

type patterns struct{ luaSetenv, luaOpens, luaCloses, luaSkipped, setenv, tclText, cshOpens, cshCloses *regexp.Regexp }

var setenvPatterns = sync.OnceValue(func() patterns {
	return patterns{
		luaSetenv:  regexp.MustCompile(`^\s*(?:setenv|pushenv)\s*[({]\s*["'](\w+)["']\s*,\s*(.*?)\s*[)}]\s*;?\s*$`),
		luaOpens:   regexp.MustCompile(`\b(?:if|function|do)\b`),
		luaCloses:  regexp.MustCompile(`\bend\b`),
		luaSkipped: regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|(?:--)?\[=*\[|--.*`),
		setenv:     regexp.MustCompile(`^\s*(?:setenv|pushenv)\s+"?(\w+)"?\s+("[^"]*"|'[^']*'|\{[^{}]*\}|[^\s;]+)\s*(.*)$`),
		tclText:    regexp.MustCompile(`^\s*(?:proc|puts|set|module-whatis)\b`),
		cshOpens:   regexp.MustCompile(`^\s*(?:if\b.*\bthen\b|switch\b|foreach\b|while\b)`),
		cshCloses:  regexp.MustCompile(`^\s*(?:endif|endsw|end)\b`),
	}
})

func (s *state) setenv(name string, value Word, inBranch bool) {
	set := func() {
		s.assign(name, value)
		s.export(name)
	}
	if inBranch {
		s.addBranch(Lines{value.Line, value.Line})
		s.oneOf(set)
	} else {
		set()
	}
}

func readLua(s *state, text string) {
	p, depth := setenvPatterns(), 0
	for _, line := range splitLines(withoutLuaComments(text), 1) {
		if match := p.luaSetenv.FindStringSubmatch(line.Text); match != nil {
			s.setenv(match[1], Word{Text: luaValue(match[2]), Line: line.Line}, depth > 0)
		}
		code := p.luaSkipped.ReplaceAllString(line.Text, "")
		depth += len(p.luaOpens.FindAllString(code, -1)) - len(p.luaCloses.FindAllString(code, -1))
	}
}

// withoutLuaComments removes the comments and the long strings, which hold the help, but keeps their line ends.
func withoutLuaComments(text string) string {
	var kept strings.Builder
	for {
		at := setenvPatterns().luaSkipped.FindStringIndex(text)
		if at == nil {
			return kept.String() + text
		}
		found := text[at[0]:at[1]]
		kept.WriteString(text[:at[0]])
		text = text[at[1]:]
		switch opening := strings.TrimPrefix(found, "--"); {
		case found[0] == '"' || found[0] == '\'':
			kept.WriteString(found)
		case len(opening) > 1 && strings.Trim(opening, "[=") == "":
			var long string
			long, text, _ = strings.Cut(text, strings.ReplaceAll(opening, "[", "]"))
			kept.WriteString(strings.Repeat("\n", strings.Count(long, "\n")))
		}
	}
}

// luaValue returns the value of an expression that is one number or one string.
func luaValue(expression string) string {
	if expression != "" && strings.Trim(expression, "0123456789") == "" {
		return expression
	}
	for _, quote := range []string{`"`, "'"} {
		parts := strings.Split(expression, quote)
		if len(parts) == 3 && parts[0] == "" && parts[2] == "" && !strings.Contains(expression, `\`) {
			return strings.ReplaceAll(parts[1], "{{", mpirun.Unknown)
		}
	}
	return mpirun.Unknown
}

func readTcl(s *state, text string) {
	p := setenvPatterns()
	depth, inQuotes := 0, false
	textDepth := -1 // at which a block of help or a procedure began
	for _, line := range splitLines(text, 1) {
		if !inQuotes && strings.HasPrefix(strings.TrimSpace(line.Text), "#") {
			continue
		}
		if match := p.setenv.FindStringSubmatch(line.Text); match != nil && textDepth < 0 && !inQuotes {
			s.setenv(match[1], Word{Text: setenvValue(match[2], match[3], `"{`), Line: line.Line}, depth > 0)
		}
		if textDepth < 0 && p.tclText.MatchString(line.Text) {
			textDepth = depth
		}
		code := strings.NewReplacer(`\\`, "", `\"`, "", `\{`, "", `\}`, "").Replace(line.Text)
		depth += strings.Count(code, "{") - strings.Count(code, "}")
		// Inside braces a quote need not have a partner.
		if depth <= textDepth {
			inQuotes = inQuotes != (strings.Count(code, `"`)%2 == 1)
			if !inQuotes {
				textDepth = -1
			}
		}
	}
}

func readCShell(s *state, text string) {
	p, depth := setenvPatterns(), 0
	s.partial = true // its launches are not read
	for _, line := range splitLines(text, 1) {
		switch match := p.setenv.FindStringSubmatch(line.Text); {
		case match != nil:
			s.setenv(match[1], Word{Text: setenvValue(match[2], match[3], `"'`), Line: line.Line}, depth > 0)
		case p.cshOpens.MatchString(line.Text):
			depth++
		case p.cshCloses.MatchString(line.Text):
			depth--
		}
	}
}

// setenvValue returns the value of a word, given the rest of its line and the characters that quote.
func setenvValue(word, rest, quotes string) string {
	if strings.ContainsAny(word, "$[\\`~") || rest != "" && rest[0] != ';' && rest[0] != '#' {
		return mpirun.Unknown
	}
	if len(word) > 1 && strings.IndexByte(quotes, word[0]) >= 0 {
		word = word[1 : len(word)-1]
	}
	return strings.ReplaceAll(word, "{", mpirun.Unknown)
}
