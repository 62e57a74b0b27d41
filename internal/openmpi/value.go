package openmpi

import (
	"math"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// This file reads values as Open MPI does, mistakes included.

// read returns the value that Open MPI takes raw for, spelled as ompi_info prints it but with
// any ~/ left in place, or false if it refuses raw.
func (p *param) read(raw string) (value string, ok bool) {
	switch p.kind {
	case kindString, kindFilter:
		return raw, true
	case kindFloat:
		return formatDouble(strtod(raw)), true
	case kindInt, kindUnsigned, kindSize:
		return p.readInteger(raw)
	case kindFlags:
		return p.readFlags(raw)
	}
	var number int64
	if raw != "" {
		if number, ok = p.readNamed(raw); !ok {
			return "", false
		}
	}
	return p.nameOf(number), true
}

func (p *param) readInteger(raw string) (string, bool) {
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

func (p *param) readNamed(raw string) (int64, bool) {
	if p.kind == kindEnum {
		n, rest := strtol(raw, 0)
		for _, c := range p.choices {
			if rest == "" && n == c.number || strings.EqualFold(raw, c.name) {
				return c.number, true
			}
		}
		return 0, false
	}
	word := strings.TrimLeft(raw, cBlanks)
	magnitude, negative, overflow, rest := scanInteger(word, 10)
	zero := magnitude == 0 && !overflow
	switch {
	case p.kind == kindVerbosity && rest == "":
		n, _ := strtol(word, 10)
		return min(max(n, -1), 100), true
	case p.kind == kindVerbosity:
		for _, c := range p.choices {
			if word == c.name {
				return c.number, true
			}
		}
		return 0, false
	case rest == "" && zero:
		return 0, true
	case rest == "" && negative && p.kind == kindAutoBool:
		return -1, true
	case rest == "":
		return 1, true
	case p.kind == kindAutoBool:
		if word = strings.ToLower(word); word == "auto" {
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

func (p *param) nameOf(number int64) string {
	if p.kind == kindBool {
		return strconv.FormatBool(number != 0)
	}
	for _, c := range p.choices {
		if c.number == number {
			return c.name
		}
	}
	return strconv.FormatInt(number, 10)
}

func (p *param) readFlags(raw string) (string, bool) {
	var all, set int64
	for _, c := range p.choices {
		all |= c.number
	}
	for _, item := range splitList(raw) {
		mask, rest := strtol(item, 0)
		if rest != "" {
			mask = 0
			for _, c := range p.choices {
				if strings.EqualFold(item, c.name) {
					mask = c.number
				}
			}
		}
		if mask == 0 || mask&^all != 0 {
			return "", false
		}
		set |= mask
	}
	var names []string
	for _, c := range p.choices {
		if set&c.number != 0 {
			names = append(names, c.name)
		}
	}
	return strings.Join(names, ","), true
}

// splitList splits at commas, drops empty items and trims nothing.
func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

// expandHome replaces ~/ at the start of a value and after each colon.
func expandHome(value, home string) string {
	if home != "" {
		home += "/"
	}
	return strings.ReplaceAll(":"+value, ":~/", ":"+home)[1:]
}

const cBlanks = " \t\n\v\f\r"

// scanInteger reads what C's strtol family does. Without a digit, rest is all of text.
func scanInteger(text string, base uint64) (magnitude uint64, negative, overflow bool, rest string) {
	rest = strings.TrimLeft(text, cBlanks)
	if rest != "" && (rest[0] == '-' || rest[0] == '+') {
		negative, rest = rest[0] == '-', rest[1:]
	}
	if base == 0 {
		base = 10
		if len(rest) > 2 && rest[0] == '0' && rest[1]|0x20 == 'x' && digit(rest[2]) < 16 {
			base, rest = 16, rest[2:]
		} else if strings.HasPrefix(rest, "0") {
			base = 8
		}
	}
	if rest == "" || digit(rest[0]) >= base {
		return 0, false, false, text
	}
	for ; rest != "" && digit(rest[0]) < base; rest = rest[1:] {
		high, low := bits.Mul64(magnitude, base)
		sum, carry := bits.Add64(low, digit(rest[0]), 0)
		magnitude, overflow = sum, overflow || high != 0 || carry != 0
	}
	return magnitude, negative, overflow, rest
}

func digit(c byte) uint64 {
	switch {
	case '0' <= c && c <= '9':
		return uint64(c - '0')
	case 'a' <= c|0x20 && c|0x20 <= 'f':
		return uint64(c|0x20-'a') + 10
	}
	return math.MaxUint64
}

func strtoull(text string, base uint64) (uint64, string) {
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
func strtol(text string, base uint64) (int64, string) {
	n, negative, overflow, rest := scanInteger(text, base)
	switch overflow = overflow || n > math.MaxInt64; {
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

func strtod(text string) float64 {
	match := doubleSyntax().FindStringSubmatch(strings.ToLower(strings.TrimLeft(text, cBlanks)))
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
