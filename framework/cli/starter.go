package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/mca/mca/config"
	"github.com/mca/mca/config/conffile"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/internal/printable"
)

// A starter is the file that init writes. A comment follows "##", and a setting follows "#".
type starter struct {
	declaredParams
	program string
	// invocation starts a command that speaks of the same parameters.
	invocation string
	level      int
	syntax     syntax
}

// A syntax is one that a starter file can have. All have comments that start with #.
type syntax int

const (
	syntaxTOML syntax = iota
	syntaxYAML
	syntaxOpenMPI
)

func (s starter) text() string {
	var out strings.Builder
	writeComment(&out, fmt.Sprintf("Settings for %s. To change one, remove the # before it and edit its value.", s.program))
	writeComment(&out, fmt.Sprintf(`These are the parameters up to level %d. "%s params" lists all, and "%[2]s check" finds mistakes.`, s.level, s.invocation))
	var tables map[string]string
	if s.syntax == syntaxTOML {
		tables = s.tables()
	}
	sections := map[string][]config.Info{}
	for _, param := range s.params {
		nothingToChoose := param.Type == "filter" && len(param.Choices) == 0
		if (param.Level <= s.level || param.Required) && !param.ReadOnly && !nothingToChoose {
			table := tableOf(param, tables)
			sections[table] = append(sections[table], param)
		}
	}
	for _, table := range slices.Sorted(maps.Keys(sections)) {
		if table != "" {
			out.WriteString("\n[" + tables[table] + "]\n")
		}
		if slices.ContainsFunc(s.components, func(c framework.Info) bool { return c.Named && c.Framework+"_"+c.Component == table }) {
			writeComment(&out, "For several of these, add a table ["+tables[table]+".NAME] for each. It takes the same keys, and inherits what is set here.")
			out.WriteString("\n")
		}
		for i, param := range sections[table] {
			if i > 0 || table == "" {
				out.WriteString("\n")
			}
			s.entry(&out, param, table)
		}
	}
	return out.String()
}

func (s starter) entry(out *strings.Builder, param config.Info, table string) {
	key := keyIn(table, param.Name)
	writeComment(out, param.Help)
	if param.Name == table {
		key, param.Type = "include", "list"
		if rest, excludes := strings.CutPrefix(param.Default, "^"); excludes || rest == "" {
			key, param.Default = "exclude", rest
		}
		var names []string
		for _, choice := range param.Choices {
			names = append(names, choice.Name)
		}
		writeComment(out, "Give either include or exclude a list of: "+strings.Join(names, ", ")+".")
	} else if param.Min+param.Max != "" || len(param.Choices) > 0 && param.Type != "bool" || s.noDefault[param.Name] {
		writeComment(out, "Takes "+param.Accepts+".")
	}
	if param.Required {
		writeComment(out, "It is required.")
	}
	line, writable := s.line(key, param)
	switch {
	case param.Secret:
		writeComment(out, key+" is a secret: set it in a variable, or in a file that only you can read.")
	case s.noDefault[param.Name] || !writable:
		writeComment(out, "To set it, add a line for "+key+" here.")
	default:
		out.WriteString("# " + line + "\n")
	}
}

// line sets key to the parameter's default, if the syntax has a way to.
func (s starter) line(key string, param config.Info) (string, bool) {
	var line bytes.Buffer
	var err error
	switch s.syntax {
	case syntaxTOML:
		err = toml.NewEncoder(&line).SetTablesInline(true).SetMarshalJSONNumbers(true).Encode(map[string]any{key: typedValue(param.Type, param.Default)})
	case syntaxYAML: // JSON is YAML too
		line.WriteString(key + ": ")
		err = printJSON(&line, typedValue(param.Type, param.Default), "")
	case syntaxOpenMPI:
		var text []byte
		text, err = conffile.Parser().Marshal(map[string]any{key: param.Default})
		line.Write(text)
	}
	return strings.TrimSuffix(line.String(), "\n"), err == nil && utf8.ValidString(param.Default)
}

func writeComment(out *strings.Builder, text string) {
	if text = strings.Join(strings.Fields(text), " "); text != "" {
		for _, line := range wrap(printable.Escape(text), 97) {
			out.WriteString("## " + line + "\n")
		}
	}
}

// typedValue returns the text of a value as people would write it, in the types that JSON decodes to.
func typedValue(paramType, text string) any {
	switch paramType {
	case "string", "bytes", "content", "mode", "text", "duration", "filter":
		return text
	case "list", "flags", "structured":
		var tree any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if (paramType == "structured" || strings.HasPrefix(text, "[")) && json.Valid([]byte(text)) && decoder.Decode(&tree) == nil {
			if !fitsTOML(tree) {
				return text
			}
			return tree
		}
		items := []any{}
		for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
			items = append(items, item)
		}
		return items
	case "size":
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && n != 0 && n%int64(config.KiB) == 0 {
			return config.Size(n).String()
		}
	}
	if text == "true" || text == "false" {
		return text == "true"
	}
	if number := json.Number(text); fitsTOML(number) && (paramType == "float" || !strings.ContainsAny(text, ".e")) {
		return number
	}
	return text
}

// fitsTOML reports whether a tree is free of nulls, and of numbers that TOML lacks.
func fitsTOML(tree any) bool {
	switch tree := tree.(type) {
	case nil:
		return false
	case json.Number:
		_, err := tree.Int64()
		_, notFloat := tree.Float64()
		return json.Valid([]byte(tree)) && (err == nil || notFloat == nil && strings.ContainsAny(string(tree), ".e"))
	case []any:
		return !slices.ContainsFunc(tree, func(item any) bool { return !fitsTOML(item) })
	case map[string]any:
		return fitsTOML(slices.Collect(maps.Values(tree)))
	}
	return true
}

func isBareKey(key string) bool {
	return key != "" && strings.Trim(key, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}
