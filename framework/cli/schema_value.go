package cli

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode"

	"github.com/mca/mca/config"
)

// The declared type decides how a value is read, so each type also takes text. These patterns
// catch text of the wrong kind, and leave the finer points to check.
const (
	numberText   = `[+-]?(0[xX][0-9a-fA-F_]+|0[oO][0-7]+|0[bB][01]+|[0-9_.]+([eE][+-]?[0-9]+)?)\s*([kKmMgGtT]([iI]?[bB])?|[bB])?`
	durationText = `[+-]?(0|([0-9.]+\s*([nNuUµμmM]?[sS]|[mMhH])\s*)+)`
	decimalText  = `[+-]?[0-9]+`
)

var switchWords = []string{"true", "t", "yes", "y", "on", "enabled", "enable", "false", "f", "no", "n", "off", "disabled", "disable"}

func (v vocabulary) valueRule(param config.Info) *rule {
	value := &rule{}
	switch param.Type {
	case "bool":
		value.AnyOf = []*rule{ofType("boolean", "integer"), textRule(anyCase(switchWords...), decimalText)}
	case "auto-bool":
		value.AnyOf = []*rule{{Enum: []any{true, false, "auto"}}, ofType("integer"), textRule(anyCase(switchWords...), anyCase("auto"), decimalText)}
	case "int", "unsigned", "size", "float":
		value = numberRule(param)
		if v.foreign && param.Type != "size" && param.Type != "float" {
			value.Type = append(value.Type, "boolean") // many of its switches are integers
		}
	case "duration":
		value.AnyOf = []*rule{textRule(durationText), {Enum: []any{0}}}
	case "verbosity":
		value.AnyOf = append(choiceRules(param.Choices), &rule{Type: []string{"integer"}, Minimum: -1, Maximum: 100}, textRule(numberText))
	case "enum":
		value.AnyOf = choiceRules(param.Choices)
	case "flags":
		value = listRule(append(choiceRules(param.Choices), ofType("integer")), anyCase(namesOf(param.Choices)...)+"|"+numberText)
	case "filter":
		value = v.filterRule(param)
	case "list":
		value = &rule{Type: []string{"array", "string", "number", "boolean"}, Items: ofType("string", "number", "boolean")}
		// A list of switches or verbosities has choices too, and takes more than those.
		if strings.HasPrefix(param.Accepts, "a list, each item one of ") {
			value.Items.AnyOf = choiceRules(param.Choices)
		}
	case "mode":
		value.AnyOf = []*rule{{Type: []string{"integer"}, Minimum: 0}, textRule(numberText)}
	case "bytes":
		value = &rule{Type: []string{"string", "integer", "boolean", "array"}, Items: ofType("integer", "string")}
	case "structured":
		value = ofType("object", "array", "string")
	default:
		value = ofType("string", "integer", "boolean")
		if v.foreign {
			value.Type = append(value.Type, "array") // its lists are declared as text
		}
	}
	value.Description = param.Help
	if !v.noDefault[param.Name] {
		value.Default = typedDefault(param)
	}
	return value
}

func numberRule(param config.Info) *rule {
	value := &rule{Type: []string{"integer", "string"}, Pattern: textRule(numberText).Pattern}
	switch param.Type {
	case "float":
		value.Type[0], value.Pattern = "number", textRule(numberText, "[+-]?("+anyCase("inf", "infinity", "nan")+")").Pattern
	case "unsigned", "size":
		value.Minimum = 0
	}
	if least := json.Number(param.Min); fitsTOML(least) {
		value.Minimum = least
	}
	if most := json.Number(param.Max); fitsTOML(most) {
		value.Maximum = most
	}
	return value
}

// filterRule takes the names of a framework's components, or any names after a ^.
func (v vocabulary) filterRule(param config.Info) *rule {
	choices := append([]config.Choice{}, param.Choices...)
	for _, c := range v.components {
		for _, alias := range c.Aliases {
			if c.Framework == param.Name {
				choices = append(choices, config.Choice{Name: alias})
			}
		}
	}
	if len(choices) == 0 {
		return ofType("string", "array")
	}
	value := listRule(choiceRules(choices), anyCase(namesOf(choices)...))
	excluding := &rule{Type: []string{"string"}, Pattern: `^\s*\^+[^^]*$`}
	// Draft 7 can only ask that not every item lacks a ^.
	value.AnyOf = append(value.AnyOf, excluding, &rule{Type: []string{"array"}, Not: &rule{Items: &rule{Not: excluding}}})
	return value
}

// listRule takes an array of items, or text with commas between words, or either inside the other.
func listRule(item []*rule, word string) *rule {
	item = append(item, textRule(`((`+word+`)?\s*,\s*)*(`+word+`)?`))
	return &rule{AnyOf: append([]*rule{{Type: []string{"array"}, Items: &rule{AnyOf: item}}}, item...)}
}

// choiceRules takes one of the choices. The first rule is what an editor offers.
func choiceRules(choices []config.Choice) []*rule {
	if len(choices) == 0 {
		return nil
	}
	names, others := &rule{}, &rule{}
	words := namesOf(choices)
	seen := map[any]bool{}
	for _, choice := range choices {
		names.Enum = append(names.Enum, choice.Name)
		for _, text := range []string{choice.Name, choice.Number} {
			typed := typedDefault(config.Info{Type: "float", Default: text})
			if _, isText := typed.(string); !isText && !seen[typed] {
				seen[typed], others.Enum, words = true, append(others.Enum, typed), append(words, text)
			}
		}
	}
	rules := []*rule{names, textRule(anyCase(words...))}
	if others.Enum != nil {
		rules = append(rules, others)
	}
	return rules
}

func namesOf(choices []config.Choice) []string {
	var names []string
	for _, choice := range choices {
		names = append(names, choice.Name)
	}
	return names
}

func textRule(patterns ...string) *rule {
	return &rule{Type: []string{"string"}, Pattern: `^\s*(` + strings.Join(patterns, "|") + `)\s*$`}
}

// anyCase matches one of the words. The patterns of JSON Schema have no flag for it.
func anyCase(words ...string) string {
	var pattern strings.Builder
	for _, word := range words {
		pattern.WriteByte('|')
		for _, r := range word {
			if lower, upper := unicode.ToLower(r), unicode.ToUpper(r); lower != upper {
				pattern.WriteString("[" + string(lower) + string(upper) + "]")
			} else {
				pattern.WriteString(regexp.QuoteMeta(string(r)))
			}
		}
	}
	return strings.TrimPrefix(pattern.String(), "|")
}
