package launch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mca/mca/components/internal/control"
)

const (
	// timeToAnswer is how long the ranks have to say what they wait for.
	timeToAnswer = 2 * time.Second
	// timeoutStatus is that of the command timeout.
	timeoutStatus = 124
)

// A survey asks the ranks of a job that has run out of time what they wait for.
type survey struct {
	// begins and ends are nil while they are not due.
	begins, ends <-chan time.Time
	answers      map[int]control.Message
}

func (s *supervisor) beginSurvey() {
	if s.isEnding() {
		return
	}
	s.survey.ends, s.survey.answers = time.After(timeToAnswer), map[int]control.Message{}
	for r := range s.running {
		r.control.Send(control.Message{Kind: control.AskWaits})
	}
}

func (s *supervisor) isEnding() bool { return s.stopping || s.terminate != nil }

func (s *supervisor) hearAnswer(m message) {
	if m.Kind != control.Waits || s.survey.ends == nil {
		return
	}
	s.survey.answers[m.rank] = m.Message
	if len(s.survey.answers) >= len(s.running) {
		s.endSurvey()
	}
}

// endSurvey stops the job, unless something else has done so meanwhile.
func (s *supervisor) endSurvey() {
	s.survey.ends = nil
	if s.isEnding() {
		return
	}
	report := []string{fmt.Sprintf("the job did not end within its timeout of %s", s.job.Timeout)}
	waitsFor := make([][]int, len(s.ranks))
	for _, r := range s.ranks {
		answer, answered := s.survey.answers[r.number]
		switch {
		case answered:
			report = append(report, fmt.Sprintf("rank %d is %s", r.number, answer.Text))
			waitsFor[r.number] = answer.Peers
		case s.running[r]:
			report = append(report, fmt.Sprintf("rank %d did not answer: it is stopped, has not joined the job, or has left it", r.number))
		case s.inquiry.ranks[r.number].err != nil:
			report = append(report, s.inquiry.ranks[r.number].err.Error())
		default:
			report = append(report, fmt.Sprintf("rank %d has ended", r.number))
		}
	}
	if cycle := findCycle(waitsFor); cycle != nil {
		report = append(report, describeCycle(cycle))
	}
	s.first = failure{errors.New(strings.Join(report, "\n")), timeoutStatus}
	s.stop(syscall.SIGTERM)
}

// findCycle returns ranks of which each waits for the next, and the last for the first, or nil.
func findCycle(waitsFor [][]int) []int {
	visited := make([]bool, len(waitsFor))
	placeInPath := map[int]int{}
	var visit func(path []int, rank int) []int
	visit = func(path []int, rank int) []int {
		if place, inPath := placeInPath[rank]; inPath {
			return path[place:]
		}
		if rank < 0 || rank >= len(waitsFor) || visited[rank] {
			return nil
		}
		visited[rank], placeInPath[rank] = true, len(path)
		defer delete(placeInPath, rank)
		path = append(path, rank)
		for _, next := range waitsFor[rank] {
			if cycle := visit(path, next); cycle != nil {
				return cycle
			}
		}
		return nil
	}
	for rank := range waitsFor {
		if cycle := visit(nil, rank); cycle != nil {
			return cycle
		}
	}
	return nil
}

func describeCycle(cycle []int) string {
	var awaited []string
	for _, rank := range slices.Concat(cycle[1:], cycle[:1]) {
		awaited = append(awaited, fmt.Sprint("rank ", rank))
	}
	return fmt.Sprintf("the waits form a cycle: rank %d waits for %s", cycle[0], strings.Join(awaited, ", which waits for "))
}
