package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework/cli/internal/backend"
	"github.com/mca/mca/internal/mask"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/scalar"
)

// A tomlWriter builds the file that params --toml prints.
type tomlWriter struct {
	declaredParams
	tables map[string]string
	// chosen holds the settings to write, and all holds every setting, by name.
	chosen, all map[string]config.Setting
	// expands says that the program takes a $ in a file for the start of a variable.
	expands bool

	tree     map[string]any
	comments []string
}

// settingsAsTOML returns a file that gives the chosen settings their values, and their instances a table.
// It leaves out defaults and secrets.
func settingsAsTOML(all backend.Inventory, chosen []config.Setting) (string, error) {
	w := tomlWriter{declaredParams: declaredIn(all), chosen: byName(chosen), all: byName(all.Settings()), tree: map[string]any{}}
	w.tables = w.declaredParams.tables()
	w.expands = slices.ContainsFunc(all.Files(), func(file config.FileStatus) bool { return file.Expands })
	for _, s := range chosen {
		w.add(s)
	}
	var out strings.Builder
	for _, comment := range w.comments {
		out.WriteString("# " + printable.Escape(comment) + "\n")
	}
	if len(w.comments) > 0 && len(w.tree) > 0 {
		out.WriteString("\n")
	}
	err := toml.NewEncoder(&out).SetMarshalJSONNumbers(true).Encode(w.tree)
	return out.String(), err
}

func byName(settings []config.Setting) map[string]config.Setting {
	named := make(map[string]config.Setting, len(settings))
	for _, s := range settings {
		named[s.Name] = s
	}
	return named
}

func (w *tomlWriter) add(s config.Setting) {
	prefix := tableOf(s.Info, w.tables)
	header, key, base := w.tables[prefix], keyIn(prefix, s.Name), s.Default
	if s.Instance != "" {
		var template config.Setting
		header, key, template = w.placeInInstance(s)
		// Only its table makes an instance, even if that is empty.
		w.table(header)
		if _, written := w.chosen[s.Inherited]; written {
			return
		}
		base = template.Value
	}
	switch {
	case s.Source.Kind == config.KindDefault:
	case s.Refused != nil:
		w.comments = append(w.comments, fmt.Sprintf("%s is left out, since its value in %s is not valid.", s.Name, s.Source))
	case s.Secret && s.Value != "" || s.Hidden && s.Type != "structured":
		w.noteSecret(s)
	case s.Name == prefix:
		key, list := filterAsList(s.Value)
		w.table(header)[key] = list
	case s.Type == "structured":
		if value, has := w.structuredValue(s, base); has {
			w.table(header)[key] = w.escaped(value)
		}
	default:
		w.table(header)[key] = w.escaped(typedValue(s.Type, s.Value))
	}
}

// placeInInstance returns the table and the key of an instance's setting, and the setting that it inherits from.
func (w *tomlWriter) placeInInstance(s config.Setting) (header, key string, template config.Setting) {
	for _, c := range w.components {
		prefix := c.Framework + "_" + c.Component
		key, inside := strings.CutPrefix(s.Name, param.InstanceName{Namespace: prefix, Name: s.Instance}.Flat()+"_")
		if template, exists := w.all[prefix+"_"+key]; c.Named && inside && exists {
			if header := w.tables[prefix]; header != "" {
				prefix = header
			}
			return prefix + "." + s.Instance, key, template
		}
	}
	return "", s.Name, config.Setting{}
}

// table returns the table with a header such as store.disk, or the top for "". It adds one that is missing.
func (w *tomlWriter) table(header string) map[string]any {
	table := w.tree
	for name := range strings.FieldsFuncSeq(header, func(r rune) bool { return r == '.' }) {
		inner, exists := table[name].(map[string]any)
		if !exists {
			inner = map[string]any{}
			table[name] = inner
		}
		table = inner
	}
	return table
}

func (w *tomlWriter) noteSecret(s config.Setting, path ...string) {
	name := strings.Join(append([]string{s.Name}, path...), ".")
	place := s.Source
	for _, part := range s.Keys {
		if part.Key == strings.Join(path, ".") {
			place = part.Source
		}
	}
	w.comments = append(w.comments, fmt.Sprintf("%s is left out, since it holds a secret. See %s.", name, place))
}

// filterAsList returns the key and the value that set a filter inside its framework's table.
func filterAsList(text string) (key string, list any) {
	if names, excludes := strings.CutPrefix(text, "^"); excludes {
		return "exclude", scalar.Split(names)
	}
	// An ordered framework takes an empty array for "none", and empty text for "all".
	if text == "" {
		return "include", ""
	}
	return "include", typedValue("list", text)
}

// structuredValue returns a value without its secret fields, and false if nothing else is left.
// Base is the value that a merged table starts from.
func (w *tomlWriter) structuredValue(s config.Setting, base string) (value any, has bool) {
	tree, err := scalar.JSON(s.Value)
	if s.Hidden && (err != nil || isHiddenWhole(tree)) {
		w.noteSecret(s)
		return nil, false
	} else if err != nil {
		return s.Value, true
	}
	if baseTree, err := scalar.JSON(base); err == nil && s.Merge {
		markRemovedKeys(tree, baseTree)
	}
	if s.Hidden {
		w.removeSecrets(s, tree, nil)
	}
	// TOML has no null, but the value may be given as JSON text.
	if !fitsTOML(tree) {
		return scalar.ToJSON(tree), true
	}
	return tree, true
}

// markRemovedKeys adds a null to tree for each key that only base has. Merging would bring it back otherwise.
func markRemovedKeys(tree, base any) {
	table, isTable := tree.(map[string]any)
	baseTable, _ := base.(map[string]any)
	if !isTable {
		return
	}
	for key, baseItem := range baseTable {
		if item, kept := table[key]; kept {
			markRemovedKeys(item, baseItem)
		} else {
			table[key] = nil
		}
	}
}

// isHiddenWhole reports whether a value has a secret that cannot be removed as one key of a table.
func isHiddenWhole(tree any) bool {
	switch tree := tree.(type) {
	case string:
		return strings.Contains(tree, mask.Hidden)
	case []any:
		return slices.ContainsFunc(tree, isHiddenWhole)
	case map[string]any:
		for key := range tree {
			if isHiddenWhole(key) {
				return true
			}
		}
	}
	return false
}

func (w *tomlWriter) removeSecrets(s config.Setting, tree any, path []string) {
	switch tree := tree.(type) {
	case []any:
		for i, item := range tree {
			w.removeSecrets(s, item, append(slices.Clip(path), strconv.Itoa(i)))
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(tree)) {
			inner := append(slices.Clip(path), key)
			if isHiddenWhole(tree[key]) {
				w.noteSecret(s, inner...)
				delete(tree, key)
			} else {
				w.removeSecrets(s, tree[key], inner)
			}
		}
	}
}

// escaped doubles each dollar sign in the values of a tree, if the program would expand it.
func (w *tomlWriter) escaped(tree any) any {
	if !w.expands {
		return tree
	}
	switch tree := tree.(type) {
	case string:
		return strings.ReplaceAll(tree, "$", "$$")
	case []any:
		for i, item := range tree {
			tree[i] = w.escaped(item)
		}
	case map[string]any:
		for key, item := range tree {
			tree[key] = w.escaped(item)
		}
	}
	return tree
}
