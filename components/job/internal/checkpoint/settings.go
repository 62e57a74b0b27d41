package checkpoint

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"unicode/utf8"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// programName returns the name that this job's checkpoints carry. The import path of the main package
// outlasts a new build and a renamed executable, but a program built from a list of files has none.
func programName(settings *config.Snapshot) string {
	name := filepath.Base(os.Args[0])
	info, ok := debug.ReadBuildInfo()
	if ok && info.Path != "" && info.Path != "command-line-arguments" {
		name = info.Path
	}
	return cmp.Or(crcp.Program.Get(settings), name)
}

// longestRecordedValue keeps the manifest and the log short.
const longestRecordedValue = 256

// recordedSettings returns the values by name, with secrets hidden. A hash stands for a long or binary one.
func recordedSettings(settings *config.Snapshot) map[string]string {
	values := map[string]string{}
	for _, s := range settings.Settings() {
		values[s.Name] = s.Value
		if len(s.Value) > longestRecordedValue || !utf8.ValidString(s.Value) {
			values[s.Name] = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(s.Value)))
		}
	}
	return values
}

// logChangedSettings compares the settings that both this run and the saved one have.
func logChangedSettings(host *framework.Host, saved map[string]string) {
	settings := host.Snapshot()
	current := recordedSettings(settings)
	for _, s := range settings.Settings() {
		before, known := saved[s.Name]
		if known && before != current[s.Name] {
			// A value that was plain in the saved run may be a secret in this one.
			if s.Hidden {
				before = "***"
			}
			host.Logger().Warn().Str("setting", s.Name).Str("saved", settings.Redact(before)).Str("now", current[s.Name]).
				Msg("a setting differs from the saved run's")
		}
	}
}
