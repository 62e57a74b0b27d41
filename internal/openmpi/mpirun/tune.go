package mpirun

import (
	"iter"
	"strings"
)

// A TuneLine is what version 5's mpirun makes of one line of a file of --tune.
type TuneLine struct {
	Number   int
	Settings []TuneSetting
	Fault    TuneFault
}

// A TuneSetting is a parameter's name with its value.
type TuneSetting struct{ Name, Value string }

// TuneFault is a way in which a line does not have its plain meaning.
type TuneFault uint8

// The faults.
const (
	TuneSound     TuneFault = iota
	TuneRefused             // mpirun stops at it
	TuneSkipped             // a blank at its start, or two in a row, hide the rest
	TuneTruncated           // it has no line end, and loses its last character instead
)

// ParseTune reads a tune file as version 5's mpirun does: as words with one blank between them.
func ParseTune(text string) iter.Seq[TuneLine] {
	return func(yield func(TuneLine) bool) {
		number := 0
		for written := range strings.Lines(text) {
			line := parseTuneLine(strings.TrimSuffix(written, "\n"))
			number++
			line.Number = number
			isWhole := strings.HasSuffix(written, "\n") || strings.HasSuffix(written, " ") || strings.Contains(written, "#")
			if line.Fault == TuneSound && !isWhole {
				line = TuneLine{Number: line.Number, Fault: TuneTruncated}
			}
			if !yield(line) {
				return
			}
		}
	}
}

func parseTuneLine(text string) (line TuneLine) {
	words := strings.Split(text, " ")
	for len(words) > 0 && !strings.HasPrefix(words[0], "#") {
		name, value, assigns := strings.Cut(words[0], "=")
		used := 1
		switch {
		case words[0] == "":
			if rest := strings.TrimSpace(strings.Join(words, "")); rest != "" && rest[0] != '#' {
				line.Fault = TuneSkipped
			}
			return line
		case words[0] == "-x" && len(words) > 3 && words[2] == "=":
			used = 4
		case words[0] == "-x" && len(words) > 1:
			used = 2
		case words[0] == "--mca" && len(words) > 2:
			line.Settings, used = append(line.Settings, TuneSetting{words[1], strings.Trim(words[2], `"`)}), 3
		case assigns:
			line.Settings = append(line.Settings, TuneSetting{name, value})
		case name != strings.ToLower(name) && name == strings.ToUpper(name): // it may be a variable, which mpirun looks up
		default:
			return TuneLine{Fault: TuneRefused}
		}
		words = words[used:]
	}
	return line
}
