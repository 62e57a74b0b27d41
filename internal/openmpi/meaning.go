package openmpi

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/scalar"
	"github.com/mca/mca/internal/settings/suggest"
)

// This file reads values as people mean them.

// mean returns a spelling of raw, a text or a value from TOML, that Open MPI reads as it was
// meant. The error goes on a sentence that starts with the value.
func (p *param) mean(raw any) (string, error) {
	if _, err := scalar.Text(raw); p.kind == kindFilter || p.kind == kindFlags || p.listsInterfaces() ||
		p.kind == kindString && errors.Is(err, scalar.ErrList) {
		if p.kind == kindFlags {
			raw = scalar.Parsed(raw)
		}
		return p.meanList(raw)
	}
	text, err := scalar.Text(raw)
	if err != nil {
		return "", err
	}
	if p.kind == kindString {
		return text, checkSpelling(raw)
	}
	text, _ = scalar.NumberText(raw)
	switch p.kind {
	case kindFloat:
		value, err := scalar.Float(text, 64)
		return strconv.FormatFloat(value, 'g', -1, 64), err
	case kindBool:
		on, err := scalar.Bool(text)
		return strconv.FormatBool(on), err
	case kindAutoBool, kindEnum, kindVerbosity:
		return p.meanNamed(scalar.Clean(text))
	}
	return p.meanInteger(text)
}

// checkSpelling refuses a number of TOML that is given for text, if its spelling is lost.
func checkSpelling(raw any) error {
	if literal, _ := raw.(scalar.Literal); literal.Unsure {
		return errors.New("was read as a number, which can change its spelling: put it in quotes")
	}
	return nil
}

// listsInterfaces reports whether p is a string that its component splits at commas.
func (p *param) listsInterfaces() bool {
	return p.kind == kindString && (strings.HasSuffix(p.name, "_if_include") || strings.HasSuffix(p.name, "_if_exclude"))
}

// withCommas returns a list of names that blanks or semicolons may part, with commas.
func withCommas(list string) string {
	return strings.Join(strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(",; \t", r) }), ",")
}

func (p *param) meanInteger(text string) (string, error) {
	signed, err := scalar.Int(text)
	if err != nil && p.kind != kindInt {
		if n, wideErr := scalar.Uint(text); wideErr == nil {
			return p.fitting(strconv.FormatUint(n, 10))
		}
	}
	if errors.Is(err, scalar.ErrFraction) && p.kind == kindSize {
		signed, err = scalar.Bytes(text)
	}
	// Many switches are integers.
	if on, boolErr := scalar.Bool(text); errors.Is(err, scalar.ErrSyntax) && boolErr == nil && p.kind != kindSize {
		if signed, err = 0, nil; on {
			signed = 1
		}
	}
	if err != nil {
		return "", err
	}
	return p.fitting(strconv.FormatInt(signed, 10))
}

func (p *param) fitting(number string) (string, error) {
	if value, ok := p.read(number); !ok || value != number {
		return "", scalar.ErrRange
	}
	return number, nil
}

func (p *param) meanNamed(word string) (string, error) {
	for _, c := range p.choices {
		if strings.EqualFold(word, c.name) {
			return c.name, nil
		}
	}
	n, err := scalar.Int(word)
	// Open MPI itself reads these in decimal, leading zeros or not.
	if decimal, decimalErr := strconv.ParseInt(word, 10, 64); decimalErr == nil && p.kind != kindEnum {
		n, err = decimal, nil
	}
	switch {
	case err == nil && (n < math.MinInt32 || n > math.MaxInt32 || p.kind == kindVerbosity && (n < -1 || n > 100)):
		return "", scalar.ErrRange
	case err == nil:
		if value, ok := p.read(strconv.FormatInt(n, 10)); ok {
			return value, nil
		}
	case p.kind == kindAutoBool:
		on, err := scalar.Bool(word)
		return strconv.FormatBool(on), err
	}
	return "", p.noChoice(word)
}

func (p *param) noChoice(word string) error {
	if near := suggest.New(p.choiceNames()).Nearest(word); near != "" {
		return fmt.Errorf("is no choice (did you mean %s?)", near)
	}
	return errors.New("is no choice")
}

func (p *param) meanList(raw any) (string, error) {
	words, err := wordsOf(raw)
	if err != nil {
		return "", err
	}
	switch p.kind {
	case kindFilter:
		return meanFilter(words)
	case kindFlags:
		list := strings.Join(scalar.Split(strings.Join(words, ",")), ",")
		if list == "0" {
			return "", nil
		}
		for _, item := range splitList(list) {
			if _, ok := p.read(item); !ok {
				return "", fmt.Errorf("has %s, which %w", printable.Quote(item), p.noChoice(item))
			}
		}
		value, _ := p.read(list)
		return value, nil
	}
	return strings.Join(words, p.separator()), nil
}

const privateNetworks = "opal_net_private_ipv4"

// separator returns what parts the items of a string that is a list.
func (p *param) separator() string {
	switch p.name {
	case privateNetworks, "mca_base_env_list":
		return ";"
	case "mca_base_component_path", "mca_base_param_file_path", "mca_base_param_file_path_force":
		return ":"
	case "plm_rsh_args", "plm_slurm_args", "plm_ssh_args":
		return " "
	}
	return ","
}

func wordsOf(raw any) ([]string, error) {
	items, err := scalar.Items(raw)
	words := make([]string, len(items))
	for i := 0; err == nil && i < len(items); i++ {
		if words[i], err = scalar.Text(items[i]); err != nil {
			return words, errors.New("has a list or a table inside it")
		}
		err = checkSpelling(items[i])
	}
	return words, err
}

var errCaret = errors.New("has a ^ inside it; one ^ at the start excludes the whole list, and a list cannot both include and exclude")

func meanFilter(words []string) (string, error) {
	list := strings.ToLower(strings.Join(words, ","))
	names := strings.TrimLeft(list, "^")
	if strings.Contains(names, "^") {
		return "", errCaret
	}
	exclude := names != list
	if names = strings.Join(scalar.Split(names), ","); exclude && names != "" {
		return "^" + names, nil
	}
	return names, nil
}

func (p *param) choiceNames() []string {
	names := make([]string, len(p.choices))
	for i, c := range p.choices {
		names[i] = c.name
	}
	return names
}

// accepts says in words which values Open MPI reads correctly.
func (p *param) accepts() string {
	const unit = ", with k, m or g directly after it for powers of 1024"
	switch p.kind {
	case kindBool:
		return "true or false"
	case kindAutoBool:
		return "true, false or auto"
	case kindEnum:
		return "one of " + strings.Join(p.choiceNames(), ", ")
	case kindVerbosity:
		return "a level from -1 to 100, or one of " + strings.Join(p.choiceNames(), ", ")
	case kindFlags:
		return "a list, with commas and no blanks, of " + strings.Join(p.choiceNames(), ", ")
	case kindFloat:
		return "a number, such as 0.5 or 1e-3"
	case kindString:
		return "any text"
	case kindFilter:
		return "a list of the components to use, or after a leading ^ of those to leave out"
	}
	switch p.ctype {
	case "int", "int32_t":
		return "a whole number from -2147483648 to 2147483647" + unit
	case "unsigned_int", "uint32_t":
		return "a whole number from 0 to 4294967295" + unit
	case "long", "int64_t":
		return "a whole number of 64 bits" + unit
	}
	return "a whole number from 0 to 18446744073709551615" + unit
}
