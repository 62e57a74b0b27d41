package params

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mca/mca/internal/settings/limit"
)

// The launcher of version 5 is PRRTE, which is built on PMIx. Each of the two has parameters of its
// own, with its own prefix, files and program to list them: prte_info and pmix_info.

// The prefixes of the launcher's variables.
const (
	PRRTEPrefix = "PRTE_MCA_"
	PMIxPrefix  = "PMIX_MCA_"
)

// Launcher returns the catalog of the variables with one of the launcher's prefixes. It has no
// names if its dump was not read.
func (c *Catalog) Launcher(prefix string) *Catalog {
	if own := c.launchers[prefix]; own != nil {
		return own
	}
	return &Catalog{}
}

// CutLauncherPrefix splits a variable of PRRTE or PMIx. The prefix is empty for any other.
func CutLauncherPrefix(variable string) (prefix, key string) {
	for _, prefix := range []string{PRRTEPrefix, PMIxPrefix} {
		if key, found := strings.CutPrefix(variable, prefix); found {
			return prefix, key
		}
	}
	return "", variable
}

// unlistedOfPRRTE holds the names that PRRTE reads although prte_info leaves them out.
var unlistedOfPRRTE = strings.Fields(`bind_to bindto hwloc_base_verbose hwloc_default_* hwloc_use_topo_file iof iof_base_* prteif_*`)

// LauncherLacks reports whether the dump of PRRTE or PMIx was read, and shows key to be no name of theirs.
func (c *Catalog) LauncherLacks(prefix, key string) bool {
	own := c.Launcher(prefix)
	return own.Names != nil && own.Names[key] == nil && (prefix != PRRTEPrefix || !MatchesAny(unlistedOfPRRTE, key))
}

// PRRTEReads reports whether variable, to which key has moved, is a parameter of PRRTE.
func (c *Catalog) PRRTEReads(key, variable string) bool {
	prefix, name := CutLauncherPrefix(variable)
	if prefix != PRRTEPrefix {
		return false
	}
	if own := c.Launcher(prefix); own.Names != nil {
		return own.Names[name] != nil || renamed[key] != ""
	}
	return HasSuccessor(key, variable)
}

// RoutedTo returns the variable that version 5's mpirun sets for --mca key, if the launcher reads that.
// It goes by the framework alone, and of the old names it translates only those of plm_rsh.
func (c *Catalog) RoutedTo(key string) string {
	variable := c.MovedTo(key)
	prefix, name := CutLauncherPrefix(variable)
	if prefix == "" || name != strings.Replace(key, "plm_rsh_", "plm_ssh_", 1) {
		return ""
	}
	if !HasSuccessor(key, variable) && c.Launcher(prefix).Names[name] == nil {
		return ""
	}
	return variable
}

type launcherPatterns struct{ header, pmixVersion, wrap, component, param *regexp.Regexp }

// prte_info has no --parsable, so these match what the two programs print for people.
var launcherOutput = sync.OnceValue(func() launcherPatterns {
	return launcherPatterns{
		header:      regexp.MustCompile(`^\s*(?:Package: .*\s+)?(PRTE|PMIX): (\d+)\.`),
		pmixVersion: regexp.MustCompile(`PMIx: OpenPMIx (\d+)\.`),
		wrap:        regexp.MustCompile(`\r?\n {26}`),
		component:   regexp.MustCompile(`(?m)^ *MCA (\w+): (\w+) \(MCA v`),
		param:       regexp.MustCompile(`(?m)^ *MCA (\w+)(?: \w+)?: "(\w+)" \(current value: .*?, type: (\w+)`),
	}
})

// addLauncher adds the output of prte_info --all or pmix_info --all, and reports whether text is one of them.
// It keeps only the names, their types and the components.
func (c *Catalog) addLauncher(text string) (bool, error) {
	patterns := launcherOutput()
	header := patterns.header.FindStringSubmatch(text[:min(len(text), 1000)])
	if header == nil {
		return false, nil
	}
	text = patterns.wrap.ReplaceAllString(text, " ")
	d := &dump{major: majorOf(header[2]), components: map[string][]Component{}}
	for _, match := range patterns.component.FindAllStringSubmatch(text, maxChoices) {
		d.components[match[1]] = append(d.components[match[1]], Component{Name: match[2]})
	}
	for _, match := range patterns.param.FindAllStringSubmatch(text, limit.Settings+1) {
		d.records = append(d.records, &record{framework: match[1], component: "base", name: match[2], ctype: match[3], source: "default"})
	}
	// Frameworks come in the order of their names, and every release has these late ones.
	last := map[string]string{"PRTE": "state_base_verbose", "PMIX": "ptl_base_verbose"}[header[1]]
	switch {
	case len(d.records) > limit.Settings:
		return true, limit.ErrSettings
	case !slices.ContainsFunc(d.records, func(r *record) bool { return r.name == last }):
		return true, errors.New("the dump is cut off, or was made without --all; make it with: " + strings.ToLower(header[1]) + "_info --all > FILE")
	}
	if c.launchers == nil {
		c.launchers = map[string]*Catalog{}
	}
	own := &Catalog{}
	own.add(d)
	c.launchers[header[1]+"_MCA_"] = own
	if version := patterns.pmixVersion.FindStringSubmatch(text); version != nil {
		c.PMIxMajor = majorOf(version[1])
	}
	return true, nil
}
