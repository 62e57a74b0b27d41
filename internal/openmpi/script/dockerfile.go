package script

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/mca/mca/internal/openmpi/mpirun"
)

// An instruction is one of a Dockerfile's, such as RUN.
type instruction struct {
	name string
	line int
	// args has a backslash and a line end for each further line, so that it spans as many as in the file.
	args string
	// document holds the lines of a here-document, and delimiter the word that ends it.
	document, delimiter string
}

var (
	hereDocument = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[^<])<<-?["']?([A-Za-z_]\w*)["']?`) })
	leadingFlags = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:\s|\\\n|--\S+)*`) })
)

func readDockerfile(s *state, text string) error {
	stages := map[string]bool{}
	for _, in := range instructionsOf(text) {
		var err error
		switch in.name {
		case "FROM":
			s.endStage()
			s.scope, s.launched = newScope(), false
			s.inOtherFolder = true
			words := strings.Fields(strings.ToLower(in.args))
			for _, word := range words {
				s.partial = s.partial || stages[word]
			}
			if n := len(words); n > 2 && words[n-2] == "as" {
				stages[words[n-1]] = true
			}
		case "ENV":
			readEnv(s, in)
		case "RUN", "CMD", "ENTRYPOINT":
			err = readCommand(s, in)
		case "COPY":
			if words := strings.Fields(in.args); in.delimiter != "" {
				document := strings.ReplaceAll(in.document, "$", mpirun.Unknown)
				s.write(Write{Path: words[len(words)-1], Lines: splitLines(document, in.line+1+strings.Count(in.args, "\n"))})
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func instructionsOf(text string) (all []instruction) {
	lines := strings.Split(text, "\n")
	isBlank := func(line string) bool {
		line = strings.TrimSpace(line)
		return line == "" || line[0] == '#'
	}
	for i := 0; i < len(lines); i++ {
		if isBlank(lines[i]) {
			continue
		}
		in := instruction{line: i + 1}
		var whole strings.Builder
		for ; i < len(lines); i++ {
			line, continued := strings.CutSuffix(strings.TrimRight(lines[i], " \t"), `\`)
			if isBlank(lines[i]) {
				line, continued = "", true
			}
			whole.WriteString(line)
			if !continued {
				break
			}
			whole.WriteString("\\\n")
		}
		trimmed := strings.TrimLeft(whole.String(), " \t")
		in.args = strings.TrimLeftFunc(trimmed, unicode.IsLetter)
		in.name = strings.ToUpper(strings.TrimSuffix(trimmed, in.args))
		if match := hereDocument().FindStringSubmatch(in.args); match != nil && (in.name == "RUN" || in.name == "COPY") {
			in.delimiter = match[1]
			first := min(i+1, len(lines))
			for i = first; i < len(lines) && strings.TrimLeft(lines[i], "\t") != in.delimiter; {
				i++
			}
			in.document = strings.Join(lines[first:i], "\n") + "\n"
		}
		all = append(all, in)
	}
	return all
}

// readEnv reads ENV NAME=VALUE ... and the older ENV NAME VALUE.
func readEnv(s *state, in instruction) {
	words := envWords(in)
	if len(words) > 1 && !strings.Contains(words[0].Text, "=") {
		var value []string
		for _, word := range words[1:] {
			value = append(value, word.Text)
		}
		words = []Word{{Text: words[0].Text + "=" + strings.Join(value, " "), Line: words[0].Line}}
	}
	for _, word := range words {
		if name, value, assigns := strings.Cut(word.Text, "="); assigns && mpirun.Known(name) {
			s.assign(name, Word{Text: value, Line: word.Line})
			s.export(name)
		}
	}
}

// envWords splits the arguments of ENV. These have a shell's quotes, but none of its operators.
func envWords(in instruction) (words []Word) {
	var word strings.Builder
	var quote byte
	line, start := in.line, 0
	text := in.args + " "
	for i := 0; i < len(text); i++ {
		c := text[i]
		if strings.HasPrefix(text[i:], "\\\n") {
			line, i = line+1, i+1
			continue
		}
		if quote == 0 && (c == ' ' || c == '\t') {
			if start > 0 {
				words = append(words, Word{Text: word.String(), Line: start})
			}
			word.Reset()
			start = 0
			continue
		}
		if start == 0 {
			start = line
		}
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != '\'' && (c == '$' || c == '{'):
			word.WriteString(mpirun.Unknown)
		case c == '\\' && i+1 < len(text) && (quote == 0 || quote == '"' && strings.IndexByte(`"$\`, text[i+1]) >= 0):
			i++
			word.WriteByte(text[i])
		default:
			word.WriteByte(c)
		}
	}
	return words
}

func readCommand(s *state, in instruction) error {
	flags := leadingFlags().FindString(in.args)
	command := in.args[len(flags):]
	sh := &shell{state: s, language: Dockerfile, linesBefore: in.line - 1 + strings.Count(flags, "\n")}
	// The image's own command runs with variables that are set after it, and by whoever starts it.
	wasPartial := s.partial
	s.partial = s.partial || in.name != "RUN"
	defer func() { s.partial, s.exportAll = wasPartial, false }()

	var texts []string
	if json.Unmarshal([]byte(strings.ReplaceAll(command, "\\\n", "")), &texts) == nil {
		args := make([]Word, len(texts))
		for i, text := range texts {
			args[i] = Word{Text: text, Line: sh.linesBefore + 1}
		}
		s.isolate(func() { sh.run(args) })
		return nil
	}
	switch {
	case strings.HasPrefix(command, "<<") && !strings.Contains(strings.TrimSpace(command), " "):
		sh.language, sh.linesBefore, command = Shell, sh.linesBefore+1, in.document
	case in.delimiter != "":
		command += "\n" + in.document + in.delimiter + "\n"
	}
	var err error
	s.isolate(func() { err = sh.read(command) })
	// An image may have another shell. That matters only if the command sets something.
	if _, unparsed := errors.AsType[*SyntaxError](err); unparsed && !strings.Contains(strings.ToLower(command), "mca") {
		return nil
	}
	return err
}
