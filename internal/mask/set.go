package mask

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	// shortestInsideWord is the length from which a secret is hidden even as part of a longer word
	// or number. A shorter one would be there by chance.
	shortestInsideWord = 6
	// headLength is how many of its first bytes a secret is indexed by.
	headLength = 4
	// cutMark ends a value that a message has shortened to at most longestCut bytes, with its escapes.
	cutMark    = "..."
	longestCut = 1600
)

// Set is a set of known secrets. The time to search a text does not grow with their number.
type Set struct {
	members map[string]bool
	sorted  []string
	// lengths holds the lengths of the members that start with a head, in rising order.
	lengths map[string][]int
	starts  [256]bool
}

// NewSet returns the set of the secrets, each as written, quoted, and escaped for JSON or a URL.
func NewSet(secrets []string) *Set {
	s := &Set{members: map[string]bool{}, lengths: map[string][]int{}}
	for _, secret := range slices.Compact(slices.Sorted(slices.Values(secrets))) {
		for _, spelling := range spellings(secret) {
			s.add(spelling)
		}
	}
	slices.Sort(s.sorted)
	return s
}

func spellings(secret string) []string {
	quoted := strconv.Quote(secret)
	inJSON, _ := json.Marshal(secret) // every string has a spelling
	return []string{
		secret, strings.TrimSpace(secret), quoted[1 : len(quoted)-1], string(inJSON[1 : len(inJSON)-1]), plainJSON(secret),
		url.QueryEscape(secret), url.PathEscape(secret), url.User(secret).String(),
	}
}

// plainJSON escapes text for JSON, but not for HTML.
func plainJSON(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // every string has a spelling
	return out.String()[1 : out.Len()-len("\"\n")]
}

func (s *Set) add(member string) {
	if strings.Trim(member, "*"+blanks) == "" || s.members[member] {
		return
	}
	s.members[member], s.starts[member[0]] = true, true
	s.sorted = append(s.sorted, member)
	head := member[:min(len(member), headLength)]
	if at, known := slices.BinarySearch(s.lengths[head], len(member)); !known {
		s.lengths[head] = slices.Insert(s.lengths[head], at, len(member))
	}
}

// Hide returns text with [Hidden] for each member of any of the sets, and for each password that
// [Passwords] finds. It also hides the start of a member that was cut short with "...".
func Hide(text string, sets ...*Set) string {
	// Known secrets go first, while they are whole: the syntax may take only a part of one for a password.
	masked := hideMembers(text, sets)
	if masked == text {
		return Passwords(text)
	}
	// A member may have been the very word by which a password is recognised, as in password=x.
	if passwords := FindPasswords(text); len(passwords) > 0 {
		masked = hideMembers(text, append(slices.Clip(sets), NewSet(passwords)))
	}
	return Passwords(masked)
}

func hideMembers(text string, sets []*Set) string {
	var spans []span
	for _, set := range sets {
		spans = set.appendSpans(spans, text)
	}
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, secret := range spans {
		if secret.start >= done { // secrets that overlap are hidden as one
			out.WriteString(text[done:secret.start] + Hidden)
		}
		done = max(done, secret.end)
	}
	return out.String() + text[done:]
}

// Find returns the members that occur in text.
func (s *Set) Find(text string) []string {
	var found []string
	for _, secret := range s.appendSpans(nil, text) {
		found = append(found, text[secret.start:secret.end])
	}
	return found
}

func (s *Set) appendSpans(spans []span, text string) []span {
	if len(s.members) == 0 {
		return spans
	}
	for i := range len(text) {
		if !s.starts[text[i]] {
			continue
		}
		if length := max(s.longestAt(text, i), s.cutLength(text[i:])); length > 0 {
			spans = append(spans, span{i, i + length})
		}
	}
	return spans
}

// longestAt returns the length of the longest member at a place in text, or 0.
func (s *Set) longestAt(text string, start int) int {
	for head := min(headLength, len(text)-start); head > 0; head-- {
		for _, length := range slices.Backward(s.lengths[text[start:start+head]]) {
			end := start + length
			if end > len(text) || !s.members[text[start:end]] {
				continue
			}
			if length >= shortestInsideWord || !splitsWord(text, start) && !splitsWord(text, end) {
				return length
			}
		}
	}
	return 0
}

func splitsWord(text string, at int) bool {
	return at > 0 && at < len(text) && isAlphanumeric(text[at-1]) && isAlphanumeric(text[at])
}

// cutLength returns the length of what precedes the next "...", if a member starts with that.
func (s *Set) cutLength(text string) int {
	if len(text) < headLength || s.lengths[text[:headLength]] == nil {
		return 0
	}
	kept, _, isCut := strings.Cut(text[:min(len(text), longestCut)], cutMark)
	if !isCut || len(kept) < headLength {
		return 0
	}
	if at, _ := slices.BinarySearch(s.sorted, kept); at < len(s.sorted) && strings.HasPrefix(s.sorted[at], kept) {
		return len(kept)
	}
	return 0
}
