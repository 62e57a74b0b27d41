package framework

import (
	"slices"
	"strings"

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
			m, refused := after.view.moduleOf(c), after.refusals[c]
			switch {
			case refused.state == Failed && before.refusals[c].state != Failed:
				changes = append(changes, config.ModuleChange{Module: c.String(), Change: "failed", Cause: refused.reason})
			case refused.state == Declined && t.tried[c] && t.isNewOrEdited(c, before):
				t.warnOfDeclining(c, refused)
			case m != nil && m != before.view.moduleOf(c):
				changes = append(changes, config.ModuleChange{Module: c.String(), Change: howOpened(c, before)})
			}
		}
		for _, c := range before.entries {
			if before.view.moduleOf(c) != nil && after.view.moduleOf(c) == nil && after.refusals[c].state != Failed {
				changes = append(changes, config.ModuleChange{Module: c.String(), Change: "closed"})
			}
		}
	}
	if log && !t.rt.quiet {
		t.rt.logOutage(changes)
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

// isNewOrEdited reports whether a component had not refused before, or did so with other settings.
func (t *transition) isNewOrEdited(c *componentEntry, before selection) bool {
	return before.refusals[c].state == "" || differs(t.from.snapshot, t.to.snapshot, append(c.params.all(), c.priority))
}

// warnOfDeclining speaks up for a component that the user surely expects to run.
func (t *transition) warnOfDeclining(c *componentEntry, refused refusal) {
	isSetForIt := func(d *param.Declaration) bool {
		setting := resolved(t.to.snapshot).SettingOf(d)
		// The variables of FromEnv are often set by a scheduler, and say nothing of what the user expects.
		isForeign := setting.Source.Kind == config.KindEnvironment && slices.Contains(setting.Variables, setting.Source.Name)
		return setting.Source.Kind != config.KindDefault && !isForeign && strings.HasPrefix(setting.Name, c.prefix()+"_")
	}
	var what string
	switch {
	case c.retries() && !t.rt.dryRun && !t.rt.registry.pinned(t.to)[c.framework.index]:
		what = "has declined, and is tried again"
	case c.instance != nil || isSetForIt(c.priority) || slices.ContainsFunc(c.params.all(), isSetForIt):
		what = "has settings, but has declined"
	case c.framework.ordered && c.placeInList(t.to.snapshot) >= 0:
		what = "is in the " + c.framework.name + " list, but has declined"
	default:
		return
	}
	log := c.logger(t.rt.log, func() *config.Snapshot { return t.to.snapshot })
	t.rt.logLimit.admit(log.Warn(), "declining of "+c.String()).Msgf("%s %s: %s", c, what, refused.reason)
}

// logOutage writes one line if a module has failed or recovered.
func (rt *Runtime) logOutage(changes []config.ModuleChange) {
	level, at := zerolog.ErrorLevel, indexOfChange(changes, "failed")
	if at < 0 {
		level, at = zerolog.InfoLevel, indexOfChange(changes, "recovered")
	}
	if at >= 0 {
		entry := rt.logLimit.admit(rt.log.WithLevel(level), "outage of "+changes[at].Module)
		entry.Str(config.LogKindField, "modules").Msg(config.Event{Modules: changes}.String())
	}
}

func indexOfChange(changes []config.ModuleChange, change string) int {
	return slices.IndexFunc(changes, func(c config.ModuleChange) bool { return c.Change == change })
}
