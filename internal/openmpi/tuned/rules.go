// Package tuned reads a rules file of coll/tuned as Open MPI does.
//
// The file is a row of numbers, and all else in it is skipped. It has the number of collectives; for each,
// its id and the number of communicator sizes; for each of those, the size and the number of message
// sizes; and for each of those, the size, the algorithm, the fan-out and the segment size.
package tuned

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// collectives is how many Open MPI has ids for, in both versions.
const collectives = 22

const (
	versionLine  = "rule-file-version-"
	onlyVersion5 = "the file has a version line, which only version 5 reads"
)

// A Fault is the first thing that is wrong in a file.
type Fault struct {
	Line   int
	Reason string
	// Harmless says that Open MPI keeps the rules before it. Otherwise it drops them all.
	Harmless bool
}

var numberPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-?(?:0[xX][0-9a-fA-F]+|0[0-7]*|[1-9]\d*)`) })

// A reader gives the numbers of a file, and keeps the first fault.
type reader struct {
	text string // the lines after the current one
	rest string // of the current line, without its comment
	line int
	err  *Fault
}

func (r *reader) fail(reason string) {
	if r.err == nil {
		r.err = &Fault{Line: max(r.line, 1), Reason: reason}
	}
}

// next returns the next number, or 0 after a fault.
func (r *reader) next(what string) int64 {
	for r.err == nil {
		if at := numberPattern().FindStringIndex(r.rest); at != nil {
			number, _ := strconv.ParseInt(r.rest[at[0]:at[1]], 0, 64) // like C, it gives the nearest for one that overflows
			r.rest = r.rest[at[1]:]
			if number >= 0 {
				return number
			}
			r.fail(what + " is negative")
		} else if r.text == "" {
			r.fail("the file ends where its counts call for " + what)
		} else {
			r.rest, r.text, _ = strings.Cut(r.text, "\n")
			r.rest, _, _ = strings.Cut(r.rest, "#")
			r.line++
		}
	}
	return 0
}

// Check returns the first fault that a major version of Open MPI finds in a file, or nil.
func Check(text string, major int) *Fault {
	if strings.HasPrefix(strings.TrimSpace(text), "{") && major >= 5 {
		return nil // JSON, which later releases read
	}
	r, hasFifthColumn := &reader{text: text}, false
	if rest, versioned := strings.CutPrefix(text, versionLine); versioned {
		if major < 5 {
			return &Fault{Line: 1, Reason: onlyVersion5}
		}
		r.text = rest
		hasFifthColumn = r.next("the version") > 1
	}
	count := r.next("the number of collectives")
	// The dash before the version is taken for a minus sign.
	if before, _, found := strings.Cut(text, versionLine); found && r.err != nil && before != "" && strings.Count(before, "\n")+1 == r.line {
		r.err.Reason = "the version line does not start the file"
		if major < 5 {
			r.err.Reason = onlyVersion5
		}
	}
	if count > collectives {
		r.fail("the number of collectives is above " + strconv.Itoa(collectives))
	}
	for ; count > 0 && r.err == nil; count-- {
		if r.next("a collective's id") >= collectives {
			r.fail("the collective's id is above " + strconv.Itoa(collectives-1))
		}
		for sizes := r.next("the number of communicator sizes"); sizes > 0 && r.err == nil; sizes-- {
			r.next("a communicator size")
			r.readMessageRules(hasFifthColumn)
		}
	}
	if r.err != nil {
		return r.err
	}
	if r.next(""); r.err == nil {
		return &Fault{Line: r.line, Reason: "the counts in the file end before them", Harmless: true}
	}
	return nil
}

func (r *reader) readMessageRules(hasFifthColumn bool) {
	count := r.next("the number of message sizes")
	for i := int64(0); i < count && r.err == nil; i++ {
		if size := r.next("a message size"); i == 0 && size != 0 {
			r.fail("the first message size is not 0")
		}
		r.next("an algorithm")
		r.next("a fan-out")
		r.next("a segment size")
		if rest := strings.TrimSpace(r.rest); hasFifthColumn && rest != "" && '0' <= rest[0] && rest[0] <= '9' {
			r.next("the most requests")
		}
	}
}
