package params

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// This file reads values as Open MPI does, mistakes included.

// Read returns the value that Open MPI takes raw for, spelled as ompi_info prints it but with
// any ~/ left in place, or false if it refuses raw.
func (p *Param) Read(raw string) (value string, ok bool) {
	switch p.Kind {
	case String, Filter:
		return raw, true
	case Float:
		return formatDouble(Strtod(raw)), true
	case Int, Unsigned, Size:
		return p.readInteger(raw)
	case Flags:
		return p.readFlags(raw)
	}
	if raw == "" {
		return p.nameOf(0), true
	}
	number, ok := p.readNamed(raw)
	if !ok {
		return "", false
	}
	return p.nameOf(number), true
}

func (p *Param) readInteger(raw string) (string, bool) {
	n, rest := strtoull(raw, 0)
	if rest != "" && rest != raw {
		n <<= 10 * (1 + strings.IndexByte("kmg", rest[0]|0x20))
	}
	switch p.ctype {
	case "int":
		return strconv.Itoa(int(int32(n))), int64(int32(n)) == int64(n)
	case "unsigned_int":
		return strconv.FormatUint(n, 10), n <= math.MaxUint32
	case "int32_t":
		return strconv.Itoa(int(int32(n))), true
	case "uint32_t":
		return strconv.FormatUint(uint64(uint32(n)), 10), true
	case "long", "int64_t":
		return strconv.FormatInt(int64(n), 10), true
	}
	return strconv.FormatUint(n, 10), true
}

func (p *Param) readNamed(raw string) (int64, bool) {
	if p.Kind == Enum {
		n, rest := strtol(raw, 0)
		for _, c := range p.Choices {
			if rest == "" && n == c.Number || strings.EqualFold(raw, c.Name) {
				return c.Number, true
			}
		}
		return 0, false
	}
	word := strings.TrimLeft(raw, Blanks)
	magnitude, negative, overflow, rest := scanInteger(word, 10)
	zero := magnitude == 0 && !overflow
	switch {
	case p.Kind == Verbosity && rest == "":
		n, _ := strtol(word, 10)
		return min(max(n, -1), 100), true
	case p.Kind == Verbosity:
		for _, c := range p.Choices {
			if word == c.Name {
				return c.Number, true
			}
		}
		return 0, false
	case rest == "" && zero:
		return 0, true
	case rest == "" && negative && p.Kind == AutoBool:
		return -1, true
	case rest == "":
		return 1, true
	case p.Kind == AutoBool:
		word = strings.ToLower(word)
		if word == "auto" {
			return -1, true
		}
	}
	switch word {
	case "true", "t", "yes", "y", "enabled":
		return 1, true
	case "false", "f", "no", "n", "disabled":
		return 0, true
	}
	return 0, false
}

func (p *Param) nameOf(number int64) string {
	if p.Kind == Bool {
		return strconv.FormatBool(number != 0)
	}
	for _, c := range p.Choices {
		if c.Number == number {
			return c.Name
		}
	}
	return strconv.FormatInt(number, 10)
}

func (p *Param) readFlags(raw string) (string, bool) {
	var all, set int64
	for _, c := range p.Choices {
		all |= c.Number
	}
	for _, item := range SplitList(raw) {
		mask, rest := strtol(item, 0)
		if rest != "" {
			mask = 0
			for _, c := range p.Choices {
				if strings.EqualFold(item, c.Name) {
					mask = c.Number
				}
			}
		}
		if mask == 0 || mask&^all != 0 {
			return "", false
		}
		set |= mask
	}
	var names []string
	for _, c := range p.Choices {
		if set&c.Number != 0 {
			names = append(names, c.Name)
		}
	}
	return strings.Join(names, ","), true
}

// SplitList splits at commas, drops empty items and trims nothing.
func SplitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

// ExpandHome replaces ~/ at the start of a value and after each colon.
func ExpandHome(value, home string) string {
	if home != "" {
		home += "/"
	}
	return strings.ReplaceAll(":"+value, ":~/", ":"+home)[1:]
}

// Blanks are the characters for which C's isspace holds.
const Blanks = " \t\n\v\f\r"

// scanInteger reads what C's strtol family does. Without a digit, rest is all of text.
func scanInteger(text string, base int) (magnitude uint64, negative, overflow bool, rest string) {
	rest = strings.TrimLeft(text, Blanks)
	if rest != "" && (rest[0] == '-' || rest[0] == '+') {
		negative, rest = rest[0] == '-', rest[1:]
	}
	if base == 0 {
		base = 10
		if len(rest) > 2 && rest[0] == '0' && rest[1]|0x20 == 'x' && digits(rest[2:3], 16) > 0 {
			base, rest = 16, rest[2:]
		} else if strings.HasPrefix(rest, "0") {
			base = 8
		}
	}
	n := digits(rest, base)
	if n == 0 {
		return 0, false, false, text
	}
	magnitude, err := strconv.ParseUint(rest[:n], base, 64)
	return magnitude, negative, err != nil, rest[n:]
}

// digits counts the digits at the start of text.
func digits(text string, base int) int {
	return len(text) - len(strings.TrimLeft(text, "0123456789abcdef"[:base]+"ABCDEF"[:max(base-10, 0)]))
}

func strtoull(text string, base int) (uint64, string) {
	n, negative, overflow, rest := scanInteger(text, base)
	switch {
	case overflow:
		return math.MaxUint64, rest
	case negative:
		return -n, rest
	}
	return n, rest
}

// strtol also cuts its result to 32 bits, as Open MPI does by keeping it in an int.
func strtol(text string, base int) (int64, string) {
	n, negative, overflow, rest := scanInteger(text, base)
	overflow = overflow || n > math.MaxInt64
	switch {
	case overflow && negative:
		return 0, rest
	case overflow:
		return -1, rest
	case negative:
		n = -n
	}
	return int64(int32(n)), rest
}

var doubleSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([+-]?)(0x(?:[\da-f]+\.?[\da-f]*|\.[\da-f]+)(?:p[+-]?\d+)?|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf|nan)`)
})

// Strtod reads a number as C's function of that name does.
func Strtod(text string) float64 {
	match := doubleSyntax().FindStringSubmatch(strings.ToLower(strings.TrimLeft(text, Blanks)))
	if match == nil {
		return 0
	}
	number := match[2]
	if strings.HasPrefix(number, "0x") && !strings.Contains(number, "p") {
		number += "p0"
	}
	value, _ := strconv.ParseFloat(number, 64) // too large is infinite, as in C
	if match[1] == "-" {
		return math.Copysign(value, -1)
	}
	return value
}

func formatDouble(value float64) string {
	if text := strconv.FormatFloat(value, 'f', 6, 64); !math.IsNaN(value) || !math.Signbit(value) {
		return strings.ToLower(strings.TrimPrefix(text, "+"))
	}
	return "-nan"
}
