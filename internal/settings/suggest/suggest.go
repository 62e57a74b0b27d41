// Package suggest finds the name that a mistyped one was meant to be.
package suggest

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Index holds the names that can be suggested.
type Index struct {
	names   []string
	letters []histogram
}

// A histogram counts a name's letters. Two of them bound the edit distance from below at
// a fraction of its cost, which keeps a thousand typos among a thousand names quick.
type histogram [40]int8

func count(name string) (h histogram) {
	for _, r := range name {
		switch {
		case r >= 'a' && r <= 'z':
			h[r-'a']++
		case r >= '0' && r <= '9':
			h[26+r-'0']++
		default:
			h[36+r%4]++
		}
	}
	return h
}

// missing returns the most letters that one of the names has and the other lacks.
func (h *histogram) missing(other *histogram) int {
	var more, less int
	for i := range h {
		difference := int(h[i]) - int(other[i])
		more += max(difference, 0)
		less += max(-difference, 0)
	}
	return max(more, less)
}

// New indexes lower-case names.
func New(names []string) *Index {
	x := &Index{names: slices.Sorted(slices.Values(names)), letters: make([]histogram, len(names))}
	for i, name := range x.names {
		x.letters[i] = count(name)
	}
	return x
}

// longestName keeps every count of a histogram within its type.
const longestName = 127

// Nearest returns the closest name, or "" if none is close enough to be the one meant.
func (x *Index) Nearest(typed string) string {
	if len(typed) > longestName {
		return ""
	}
	typed = strings.ToLower(typed)
	letters := count(typed)
	reach := min(1+len(typed)/8, 3)
	// Names with the same letters come first, so that later ones rarely need measuring.
	var byBound [4][]int
	for i, name := range x.names {
		if gap := len(name) - len(typed); gap > reach || -gap > reach {
			continue
		}
		if bound := letters.missing(&x.letters[i]); bound <= reach {
			byBound[bound] = append(byBound[bound], i)
		}
	}
	best, shortest := "", reach+1
	for bound, group := range byBound {
		for _, i := range group {
			if bound >= shortest {
				return best
			}
			if !sharesPiece(typed, x.names[i], max(shortest, 3)) {
				continue
			}
			if d := distance(typed, x.names[i]); d < shortest {
				best, shortest = x.names[i], d
			}
		}
	}
	return best
}

// Resembles reports whether typed could be a careless spelling of name. It allows more slips
// than [Index.Nearest], for a caller that has another reason to suspect this one name.
func Resembles(typed, name string) bool {
	reach := min(1+len(name)/5, 4)
	if len(typed) > longestName || len(name) > longestName || max(len(typed)-len(name), len(name)-len(typed)) > reach {
		return false
	}
	typedLetters, nameLetters := count(typed), count(name)
	missing := typedLetters.missing(&nameLetters)
	// The same letters in another order are swaps, of letters or of words.
	return missing == 0 || missing <= reach && distance(typed, name) <= reach
}

// OneSlipApart reports whether a letter that is wrong, missing, added or swapped turns one word into the other.
func OneSlipApart(a, b string) bool {
	return max(len(a)-len(b), len(b)-len(a)) <= 1 && distance(a, b) == 1
}

// sharesPiece cuts typed into n pieces and looks for one in name. Fewer than n slips, or one swap
// in three pieces, leave a piece whole. That rules out names with the same words in another order.
func sharesPiece(typed, name string, n int) bool {
	for i := range n {
		if strings.Contains(name, typed[i*len(typed)/n:(i+1)*len(typed)/n]) {
			return true
		}
	}
	return false
}

// distance is Levenshtein's, but counts two swapped neighbours as one slip.
func distance(a, b string) int {
	if len(a) == len(b) {
		i := 0
		for i < len(a) && a[i] == b[i] {
			i++
		}
		if i+1 < len(a) && a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:] {
			return 1
		}
	}
	return levenshtein.ComputeDistance(a, b)
}
