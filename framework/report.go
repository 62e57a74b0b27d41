package framework

import (
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/param"
)

// This file tells of what a published transition did to the modules.

// reportChanges returns what happened to each module. Unless a line about the settings will say
// so, it logs that too.
func (t *transition) reportChanges(log bool) []config.ModuleChange {
	var changes []config.ModuleChange
	for _, s := range t.plan {
		before, after := t.from.selections[s.framework.index], t.to.selections[s.framework.index]
		for _, c := range after.entries {
			if refused, didRefuse := after.refusals[c]; didRefuse && t.tried[c] && before.refusals[c].state == "" {
				t.warnOfDeclining(c, refused)
			}
			if m := after.view.moduleOf(c); m != nil && m != before.view.moduleOf(c) {
				changes = append(changes, config.ModuleChange{Module: c.String(), Change: howOpened(c, before)})
			}
		}
		for _, c := range before.entries {
			refused := after.refusals[c]
			switch {
			case before.view.moduleOf(c) == nil:
			case refused.state == Failed && before.refusals[c].state != Failed:
				changes = append(changes, config.ModuleChange{Module: c.String(), Change: "failed", Cause: refused.reason})
			case after.view.moduleOf(c) == nil:
				changes = append(changes, config.ModuleChange{Module: c.String(), Change: "closed"})
			}
		}
	}
	if log && !t.rt.quiet {
		t.rt.moduleLog.write(t.rt.log, changes)
	}
	return changes
}

func howOpened(c *componentEntry, before selection) string {
	switch {
	case before.view.moduleOf(c) != nil:
		return "reopened"
	case before.refusals[c].outage:
		return "recovered"
	}
	return "opened"
}

// warnOfDeclining speaks up for a component that the user surely expects to run.
func (t *transition) warnOfDeclining(c *componentEntry, refused refusal) {
	isSetForIt := func(d *param.Declaration) bool {
		setting := resolved(t.to.snapshot).SettingOf(d)
		return setting.Source.Kind != config.KindDefault && strings.HasPrefix(setting.Name, c.prefix()+"_")
	}
	log := c.logger(t.rt.log, func() *config.Snapshot { return t.to.snapshot })
	switch {
	case refused.state != Declined:
	case c.retries() && !t.rt.dryRun:
		log.Warn().Msgf("%s has declined, and is tried again: %s", c, refused.reason)
	case c.instance != nil || slices.ContainsFunc(c.params.all(), isSetForIt):
		log.Warn().Msgf("%s has settings, but has declined: %s", c, refused.reason)
	}
}

// A moduleLog writes the failures and recoveries. A module that keeps failing gets a few lines a
// minute. The settings' lock guards it.
type moduleLog struct {
	since   time.Time
	lines   map[string]int // for each module since then
	omitted int
}

func (l *moduleLog) write(log zerolog.Logger, changes []config.ModuleChange) {
	const linesPerMinute = 6
	at := slices.IndexFunc(changes, func(c config.ModuleChange) bool { return c.Change == "failed" || c.Change == "recovered" })
	if at < 0 {
		return
	}
	if time.Since(l.since) > time.Minute {
		l.since, l.lines = time.Now(), map[string]int{}
	}
	l.lines[changes[at].Module]++
	if l.lines[changes[at].Module] > linesPerMinute {
		l.omitted++
		return
	}
	entry := log.Info()
	if changes[at].Change == "failed" {
		entry = log.Error()
	}
	if l.omitted > 0 {
		entry = entry.Int("omitted", l.omitted)
	}
	l.omitted = 0
	entry.Str(config.LogKindField, "modules").Msg(config.Event{Modules: changes}.String())
}
