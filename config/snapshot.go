package config

import (
	"fmt"
	"strings"

	"github.com/knadh/koanf/v2"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/resolve"
	"github.com/mca/mca/internal/settings/source"
)

// Snapshot holds the values of one load. It never changes, so it is safe for concurrent use,
// and the values read from it belong together. None of its methods blocks.
type Snapshot resolve.Snapshot

func (s *Snapshot) resolved() *resolve.Snapshot { return (*resolve.Snapshot)(s) }

// Setting is a parameter's [Info] with its Value as text, the Source that set it, the values that
// it outranks (Shadowed), and the one that a restart would bring (Pending). Secrets show as ***.
type Setting = resolve.Setting

// Candidate is a Value that is not in effect, with its Source.
type Candidate = resolve.Candidate

// KeySource is the Source of one Key of a structured value.
type KeySource = resolve.KeySource

// Lookup finds a setting by any of its names, in any letter case, with dots or underscores.
// Its error wraps [ErrUnknown] and suggests the nearest name.
func (s *Snapshot) Lookup(name string) (Setting, error) { return s.resolved().Lookup(name) }

// Settings returns every setting, sorted by name.
func (s *Snapshot) Settings() []Setting { return s.resolved().Settings() }

// Differs reports whether a parameter has another value in s than in other, even if it is a secret.
// Like [Param.Get], it panics if either snapshot lacks the parameter.
func (s *Snapshot) Differs(other *Snapshot, p Descriptor) bool {
	return s.resolved().Differs(other.resolved(), param.Of(p))
}

// Warnings returns the warnings of the load.
func (s *Snapshot) Warnings() []Problem { return s.resolved().Warnings() }

// FileStatus is a file or folder that a load looked for: its Path, its Kind, and whether it was Found.
type FileStatus = source.FileStatus

// Files returns the files that the load looked for, strongest first.
func (s *Snapshot) Files() []FileStatus { return s.resolved().Files() }

// Redact returns text with *** for each of the snapshot's secrets, and for the password in any URL
// or connection string. Use it on errors from code that was given one.
func (s *Snapshot) Redact(text string) string { return s.resolved().Redact(text) }

// Koanf returns the values in a new instance, for code that takes one. Each is under its flat name, and
// a field of a bound struct also under its keys, such as db.max_conns. It holds the secrets too.
func (s *Snapshot) Koanf() *koanf.Koanf { return s.resolved().Koanf() }

// Format prints the values by name and without secrets, whatever the verb. Its receiver is a
// value so that a copy of a snapshot prints the same.
func (s Snapshot) Format(f fmt.State, _ rune) {
	var pairs []string
	for _, setting := range s.Settings() {
		pairs = append(pairs, setting.Name+"="+printable.Quote(setting.Value))
	}
	_, _ = fmt.Fprint(f, "{", strings.Join(pairs, " "), "}")
}
