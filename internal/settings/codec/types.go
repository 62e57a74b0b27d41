package codec

import (
	"strconv"
	"strings"

	"github.com/mca/mca/internal/settings/scalar"
)

// Size is a number of bytes. Users write it as 4096, 32k or "1.5 GiB": every unit is a
// power of 1024.
type Size int64

// Units of [Size].
const (
	KiB Size = 1 << (10 * (iota + 1))
	MiB
	GiB
)

// String spells the size in the largest unit that divides it, such as 64MiB.
func (s Size) String() string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for len(units) > 1 && s != 0 && s%KiB == 0 {
		s, units = s/KiB, units[1:]
	}
	return strconv.FormatInt(int64(s), 10) + units[0]
}

// AutoBool is a switch that can also be left to the program.
type AutoBool int

// The positions of an [AutoBool].
const (
	Auto AutoBool = iota - 1
	False
	True
)

// String returns auto, false or true.
func (b AutoBool) String() string {
	if b < 0 {
		return "auto"
	}
	return strconv.FormatBool(b > 0)
}

func parseAutoBool(text string) (int64, error) {
	text = scalar.Clean(text)
	if n, err := strconv.ParseInt(text, 10, 64); strings.EqualFold(text, "auto") || err == nil && n < 0 {
		return int64(Auto), nil
	}
	on, err := scalar.Bool(text)
	if on {
		return int64(True), err
	}
	return int64(False), err
}

// Verbosity says how much to log, from -1 (nothing) to 100, with Open MPI's names for
// some of the numbers.
type Verbosity int

var verbosityNames = []Choice{
	{"none", "-1"}, {"error", "0"}, {"component", "10"}, {"warn", "20"},
	{"info", "40"}, {"trace", "60"}, {"debug", "80"}, {"max", "100"},
}

// String returns the level's name if it has one, and else its number.
func (v Verbosity) String() string {
	number := strconv.Itoa(int(v))
	for _, level := range verbosityNames {
		if level.Number == number {
			return level.Name
		}
	}
	return number
}

func parseVerbosity(text string) (int64, error) {
	text = scalar.Clean(text)
	for _, level := range verbosityNames {
		if strings.EqualFold(text, level.Name) {
			text = level.Number
		}
	}
	// Open MPI reads a verbosity as decimal, so a leading zero is not ambiguous here.
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		n, err = scalar.Int(text)
	}
	if err == nil && (n < -1 || n > 100) {
		err = scalar.ErrRange
	}
	return n, err
}
