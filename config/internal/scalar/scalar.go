package scalar

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Clean drops the blanks and one pair of quotes around text.
func Clean(text string) string {
	text = strings.TrimSpace(text)
	if n := len(text); n >= 2 && (text[0] == '"' || text[0] == '\'') && strings.IndexByte(text[1:], text[0]) == n-2 {
		return strings.TrimSpace(text[1 : n-1])
	}
	return text
}

// Bool reads a switch: a word in any case, or a decimal number, of which only 0 is off.
func Bool(text string) (bool, error) {
	text = strings.ToLower(Clean(text))
	switch text {
	case "true", "t", "yes", "y", "on", "enabled", "enable":
		return true, nil
	case "false", "f", "no", "n", "off", "disabled", "disable":
		return false, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return false, ErrSyntax
	}
	return n != 0, nil
}

// Float reads a floating-point number of the given width, or whatever [Int] reads.
func Float(text string, bits int) (float64, error) {
	value, err := strconv.ParseFloat(Clean(text), bits)
	if errors.Is(err, strconv.ErrRange) {
		return 0, ErrRange
	}
	if err == nil {
		return value, nil
	}
	n, err := Int(text)
	if err != nil {
		return 0, ErrSyntax
	}
	return float64(n), nil
}

// ErrNoUnit says that a duration was a bare number.
var ErrNoUnit = errors.New("has no unit")

// Duration reads Go's spelling of a duration, in any case and with blanks beside the units.
func Duration(text string) (time.Duration, error) {
	words := strings.Fields(strings.ToLower(Clean(text)))
	for i := 1; i < len(words); i++ {
		// Joining "1 5s" would make it 15 seconds.
		if before := words[i-1]; before[len(before)-1] <= '9' && words[i][0] <= '9' {
			return 0, ErrSyntax
		}
	}
	text = strings.Join(words, "")
	if value, err := time.ParseDuration(text); err == nil {
		return value, nil
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return 0, ErrNoUnit
	}
	return 0, ErrSyntax
}
