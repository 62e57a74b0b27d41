package cli

import (
	"encoding/json"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/scalar"
)

// valueRule describes a parameter's values. The declared type decides how a value is read, so each
// type also takes text. Its codec gives the pattern for that.
func (b *schemaBuilder) valueRule(param config.Info) *rule {
	value, text := &rule{}, textRule(codec.TextPattern(param.Type))
	switch param.Type {
	case "bool":
		value.AnyOf = []*rule{ofType("boolean", "integer"), text}
	case "auto-bool":
		value.AnyOf = []*rule{{Enum: []any{true, false, "auto"}}, ofType("integer"), text}
	case "int", "unsigned", "size", "float":
		value = numberRule(param)
		if b.foreign && param.Type != "size" && param.Type != "float" {
			value.Type = append(value.Type, "boolean") // many of its switches are integers
		}
	case "duration":
		value.AnyOf = []*rule{text, {Enum: []any{0}}}
	case "verbosity":
		value.AnyOf = append(choiceRules(param.Choices), &rule{Type: []string{"integer"}, Minimum: -1, Maximum: 100}, text)
	case "enum":
		value.AnyOf = choiceRules(param.Choices)
	case "flags":
		value = listRule(append(choiceRules(param.Choices), ofType("integer")), scalar.AnyCase(namesOf(param.Choices)...)+"|"+codec.TextPattern("unsigned"))
	case "filter":
		value = b.filterRule(param)
	case "list":
		value = &rule{Type: []string{"array", "string", "number", "boolean"}, Items: ofType("string", "number", "boolean")}
		// A list of switches or verbosities has choices too, and takes more than those.
		if strings.HasPrefix(param.Accepts, "a list, each item one of ") {
			value.Items.AnyOf = choiceRules(param.Choices)
		}
	case "mode":
		value.AnyOf = []*rule{{Type: []string{"integer"}, Minimum: 0}, text}
	case "bytes":
		value = &rule{Type: []string{"string", "integer", "boolean", "array"}, Items: ofType("integer", "string")}
	case "structured":
		value = ofType("object", "array", "string")
	default:
		value = ofType("string", "integer", "boolean")
		if b.foreign {
			value.Type = append(value.Type, "array") // its lists are declared as text
		}
		if param.Accepts == "JSON" {
			value = &rule{}
		}
	}
	if param.Nullable {
		value = &rule{AnyOf: []*rule{value, {Type: []string{"string"}, Pattern: "^$"}}}
	}
	value = b.orVariable(value)
	value.Description = param.Help
	if !b.noDefault[param.Name] {
		value.Default = typedValue(param.Type, param.Default)
	}
	return value
}

// orVariable also takes text with a variable, or an array with such an item, if the program expands them.
func (b *schemaBuilder) orVariable(value *rule) *rule {
	if !b.expands {
		return value
	}
	text := &rule{Type: []string{"string"}, Pattern: `\$`}
	return &rule{AnyOf: []*rule{value, text, arrayWith(text)}}
}

// arrayWith takes an array with at least one such item.
func arrayWith(item *rule) *rule {
	return &rule{Type: []string{"array"}, Not: &rule{Items: &rule{Not: item}}}
}

func numberRule(param config.Info) *rule {
	value := &rule{Type: []string{"integer", "string"}, Pattern: textRule(codec.TextPattern(param.Type)).Pattern}
	switch param.Type {
	case "float":
		value.Type[0] = "number"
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
func (b *schemaBuilder) filterRule(param config.Info) *rule {
	choices := append([]config.Choice{}, param.Choices...)
	var instances string
	for _, c := range b.components {
		if c.Framework != param.Name {
			continue
		}
		for _, alias := range c.Aliases {
			choices = append(choices, config.Choice{Name: alias})
		}
		if c.Named {
			instances += "|(" + scalar.AnyCase(append([]string{c.Component}, c.Aliases...)...) + ")/[-_0-9A-Za-z]+"
		}
	}
	if len(choices) == 0 {
		return ofType("string", "array")
	}
	value := listRule(choiceRules(choices), scalar.AnyCase(namesOf(choices)...)+instances)
	excluding := &rule{Type: []string{"string"}, Pattern: `^\s*\^+[^^]*$`}
	value.AnyOf = append(value.AnyOf, excluding, arrayWith(excluding))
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
			typed := typedValue("float", text)
			if _, isText := typed.(string); !isText && !seen[typed] {
				seen[typed], others.Enum, words = true, append(others.Enum, typed), append(words, text)
			}
		}
	}
	rules := []*rule{names, textRule(scalar.AnyCase(words...))}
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

func textRule(pattern string) *rule {
	return &rule{Type: []string{"string"}, Pattern: `^\s*(` + pattern + `)\s*$`}
}
