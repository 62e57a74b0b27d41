package params

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/scalar"
	"github.com/mca/mca/internal/settings/suggest"
)

// This file reads values as people mean them.

// Normalize returns a spelling of raw, a text or a value from TOML, that Open MPI reads as it was
// meant. The error's text continues a sentence that starts with the value.
func (p *Param) Normalize(raw any) (string, error) {
	text, err := scalar.Text(raw)
	switch {
	case p.Kind == Flags:
		return p.normalizeList(scalar.Parsed(raw))
	case p.Kind == Filter || p.ListsInterfaces() || p.Kind == String && errors.Is(err, scalar.ErrList):
		return p.normalizeList(raw)
	case err != nil:
		return "", err
	case p.Kind == String:
		return text, checkSpelling(raw)
	}
	text, _ = scalar.NumberText(raw)
	switch p.Kind {
	case Float:
		value, err := scalar.Float(text, 64)
		return strconv.FormatFloat(value, 'g', -1, 64), err
	case Bool:
		on, err := scalar.Bool(text)
		return strconv.FormatBool(on), err
	case AutoBool, Enum, Verbosity:
		return p.normalizeNamed(scalar.Clean(text))
	}
	return p.normalizeInteger(text)
}

// checkSpelling refuses a number of TOML that is given for text, if its spelling is lost.
func checkSpelling(raw any) error {
	if literal, _ := raw.(scalar.Literal); literal.Unsure {
		return errors.New("was read as a number, which can change its spelling: put it in quotes")
	}
	return nil
}

// ListsInterfaces reports whether p is a string that its component splits at commas.
func (p *Param) ListsInterfaces() bool {
	return p.Kind == String && (strings.HasSuffix(p.Name, "_if_include") || strings.HasSuffix(p.Name, "_if_exclude"))
}

func (p *Param) normalizeInteger(text string) (string, error) {
	signed, err := scalar.Int(text)
	if err != nil && p.Kind != Int {
		if n, wideErr := scalar.Uint(text); wideErr == nil {
			return p.checkRange(strconv.FormatUint(n, 10))
		}
	}
	if errors.Is(err, scalar.ErrFraction) && p.Kind == Size {
		signed, err = scalar.Bytes(text)
	}
	// Many switches are integers.
	if on, boolErr := scalar.Bool(text); errors.Is(err, scalar.ErrSyntax) && boolErr == nil && p.Kind != Size {
		if on {
			return "1", nil
		}
		return "0", nil
	}
	if err != nil {
		return "", err
	}
	return p.checkRange(strconv.FormatInt(signed, 10))
}

func (p *Param) checkRange(number string) (string, error) {
	if value, ok := p.Read(number); !ok || value != number {
		return "", scalar.ErrRange
	}
	return number, nil
}

func (p *Param) normalizeNamed(word string) (string, error) {
	for _, c := range p.Choices {
		if strings.EqualFold(word, c.Name) {
			return c.Name, nil
		}
	}
	n, err := scalar.Int(word)
	// Open MPI itself reads these in decimal, leading zeros or not.
	if decimal, decimalErr := strconv.ParseInt(word, 10, 64); decimalErr == nil && p.Kind != Enum {
		n, err = decimal, nil
	}
	switch {
	case err == nil && (n < math.MinInt32 || n > math.MaxInt32 || p.Kind == Verbosity && (n < -1 || n > 100)):
		return "", scalar.ErrRange
	case err == nil:
		if value, ok := p.Read(strconv.FormatInt(n, 10)); ok {
			return value, nil
		}
	case p.Kind == AutoBool:
		on, err := scalar.Bool(word)
		return strconv.FormatBool(on), err
	}
	return "", p.noChoice(word)
}

func (p *Param) noChoice(word string) error {
	if near := suggest.New(p.choiceNames()).Nearest(word); near != "" {
		return fmt.Errorf("is no choice (did you mean %s?)", near)
	}
	return errors.New("is no choice")
}

func (p *Param) normalizeList(raw any) (string, error) {
	words, err := wordsOf(raw)
	if err != nil {
		return "", err
	}
	switch p.Kind {
	case Filter:
		return normalizeFilter(words)
	case Flags:
		list := strings.Join(scalar.Split(strings.Join(words, ",")), ",")
		if list == "0" {
			return "", nil
		}
		for _, item := range SplitList(list) {
			if _, ok := p.Read(item); !ok {
				return "", fmt.Errorf("has %s, which %w", printable.Quote(item), p.noChoice(item))
			}
		}
		value, _ := p.Read(list)
		return value, nil
	}
	return strings.Join(words, p.separator()), nil
}

// PrivateNetworks is a list that semicolons separate.
const PrivateNetworks = "opal_net_private_ipv4"

// IsUnlimited reports whether text is the usual -1 for "no limit", where that is the default too.
func (p *Param) IsUnlimited(text string) bool {
	fallback, known := p.Default()
	wrapped, ok := p.Read("-1")
	return (p.Kind == Size || p.Kind == Unsigned) && scalar.Clean(text) == "-1" && known && ok && wrapped == fallback
}

// separator returns what stands between the items of a string that is a list.
func (p *Param) separator() string {
	switch p.Name {
	case PrivateNetworks, "mca_base_env_list":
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
		words[i], err = scalar.Text(items[i])
		if err != nil {
			return words, errors.New("has a list or a table inside it")
		}
		err = checkSpelling(items[i])
	}
	return words, err
}

var errCaret = errors.New("has a ^ inside it; one ^ at the start excludes the whole list, and a list cannot both include and exclude")

func normalizeFilter(words []string) (string, error) {
	carets, names := CutCarets(strings.ToLower(strings.Join(words, ",")))
	if strings.Contains(names, "^") {
		return "", errCaret
	}
	return config.Filter{Names: scalar.Split(names), Exclude: carets != ""}.String(), nil
}

func (p *Param) choiceNames() []string {
	names := make([]string, len(p.Choices))
	for i, c := range p.Choices {
		names[i] = c.Name
	}
	return names
}

// Accepts says in words which values Open MPI reads correctly.
func (p *Param) Accepts() string {
	const unit = ", with k, m or g directly after it for powers of 1024"
	switch p.Kind {
	case Bool:
		return "true or false"
	case AutoBool:
		return "true, false or auto"
	case Enum:
		return "one of " + strings.Join(p.choiceNames(), ", ")
	case Verbosity:
		return "a level from -1 to 100, or one of " + strings.Join(p.choiceNames(), ", ")
	case Flags:
		return "a list, with commas and no blanks, of " + strings.Join(p.choiceNames(), ", ")
	case Float:
		return "a number, such as 0.5 or 1e-3"
	case String:
		return "any text"
	case Filter:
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
