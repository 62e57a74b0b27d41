package script

import (
	"regexp"
	"strings"
	"sync"

	"github.com/mca/mca/internal/openmpi/mpirun"
)

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`@\w+@|%\w+%|__[A-Z]\w*__`) })

// hidePlaceholders makes unknown what a tool such as CMake or sed is to fill in, since the file is then a template.
func hidePlaceholders(word Word) Word {
	if strings.ContainsAny(word.Text, "@%") || strings.Contains(word.Text, "__") {
		word.Text = placeholder().ReplaceAllLiteralString(word.Text, mpirun.Unknown)
	}
	return word
}
