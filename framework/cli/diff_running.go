package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli/internal/backend"
	"github.com/mca/mca/internal/settings/live"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/source"
)

// This file compares a file with a running program. That program only shows its values, so its sources
// are rebuilt from where it says that each came from, and judged by this program's declarations.

func (c *Commands) diffWithRunning(ctx context.Context, running backend.Backend, input source.Input) (result diffResult, err error) {
	inventory, err := running.Inventory(ctx)
	if err != nil {
		return result, err
	}
	statuses, err := running.Statuses(ctx)
	if err != nil {
		return result, err
	}
	opts := c.Options()
	file, err := fileInMainPlace(sourcesOf(opts), input)
	if err != nil {
		return result, err
	}
	opts.Sources = configSources(file)
	alone, err := framework.Load(ctx, opts, c.components...)
	if err != nil {
		return result, err
	}
	sources, err := rebuildSources(inventory, statuses, alone.Snapshot)
	if err != nil {
		return result, err
	}
	opts.Sources = configSources(sources.weaker.Source(), sources.main.Source(), sources.stronger.Source(), sources.beforeRestart.Source())
	after := configSources(sources.weaker.Source(), file, sources.stronger.Source(), source.Source{})
	result.Difference, err = framework.Diff(ctx, opts, after, statuses, c.components...)
	result.NotCompared = sources.notCompared
	result.Outranked = slices.DeleteFunc(result.Outranked, func(change config.Change) bool { return slices.Contains(sources.notCompared, change.Name) })
	return result, err
}

// fileInMainPlace returns a source that reads the input as the program reads its main file.
func fileInMainPlace(own []source.Source, input source.Input) (source.Source, error) {
	sources, err := live.WithMainFile(own, input.Name, input.Content)
	if err != nil {
		return source.Source{}, err
	}
	return sources[slices.IndexFunc(sources, func(s source.Source) bool { return s.CanBeMain() && s.Origin().Name == input.Name })], nil
}

// runningSources are a running program's sources, grouped by how they rank against its main file.
type runningSources struct {
	weaker, main, stronger source.Record
	// beforeRestart holds the values that are in effect although the sources say otherwise.
	beforeRestart source.Record
	// notCompared are held at their running values, among the stronger ones.
	notCompared []string

	mainPath    string
	weakerFiles []config.FileStatus
}

// rebuildSources fails if the program has parameters that this one lacks. File is the new file's own values.
func rebuildSources(inventory backend.Inventory, statuses []framework.Status, file *config.Snapshot) (*runningSources, error) {
	files := inventory.Files() // strongest first
	main := slices.IndexFunc(files, func(file config.FileStatus) bool { return file.Main })
	if main < 0 {
		return nil, errors.New("the running program reads no settings file that another could replace")
	}
	sources := &runningSources{mainPath: files[main].Path, weakerFiles: files[main+1:]}
	origins := map[string]config.Origin{}
	for _, s := range inventory.Settings() {
		origins[s.Name] = s.Source
		if s.Instance != "" || s.Source.Kind == config.KindDefault && s.Pending == nil {
			continue
		}
		if _, err := file.Lookup(s.Name); err != nil {
			return nil, fmt.Errorf("the running program has the parameter %s, which this one lacks; use that program's own diff command", s.Name)
		}
	}
	instances := instancesOf(statuses)
	for _, s := range inventory.Settings() {
		if s.Inherited != "" {
			continue
		}
		instance, template := instances.ownerOf(s)
		// An instance lists what it would inherit among the values that it outranks.
		s.Shadowed = slices.DeleteFunc(slices.Clone(s.Shadowed), func(c config.Candidate) bool { return c.Source == origins[template] })
		sources.add(s, file)
		// A folder with a file for each value cannot make an instance.
		inOtherFile := slices.ContainsFunc(files, func(file config.FileStatus) bool { return file.Path == s.Source.Name && !file.Main })
		if s.Instance != "" && inOtherFile {
			sources.weaker.AddInstance(instance)
		}
	}
	for _, named := range instances {
		for _, instance := range named {
			sources.main.AddInstance(instance)
		}
	}
	return sources, nil
}

// add notes the strongest value of a setting in each group of sources.
func (r *runningSources) add(s config.Setting, file *config.Snapshot) {
	if !canCompare(s, file) {
		r.stronger.Add(s.Name, s.Value, s.Source)
		r.notCompared = append(r.notCompared, s.Name)
		return
	}
	winner := config.Candidate{Value: s.Value, Source: s.Source}
	if s.Pending != nil {
		r.beforeRestart.Add(s.Name, s.Value, s.Source)
		winner = *s.Pending
	}
	group := &r.stronger
	var filled *source.Record
	for _, candidate := range append([]config.Candidate{winner}, s.Shadowed...) {
		switch {
		case candidate.Source.Kind == config.KindDefault:
			continue
		case candidate.Source.Name == r.mainPath:
			group = &r.main
		case group == &r.main || r.isWeaker(candidate.Source):
			group = &r.weaker
		}
		if group != filled {
			group.Add(s.Name, candidate.Value, candidate.Source)
			filled = group
		}
	}
}

// isWeaker reports whether a place is in a file or a folder that the main file outranks.
func (r *runningSources) isWeaker(place config.Origin) bool {
	return slices.ContainsFunc(r.weakerFiles, func(file config.FileStatus) bool {
		return place.Name == file.Path || filepath.Dir(place.Name) == filepath.Clean(file.Path)
	})
}

// canCompare reports whether what the program shows of a value is enough to say how the file changes it.
func canCompare(s config.Setting, file *config.Snapshot) bool {
	// It shows the whole of a merged table, and not what each source gave.
	if slices.ContainsFunc(s.Keys, func(key config.KeySource) bool { return key.Source.Name != s.Keys[0].Source.Name }) {
		return false
	}
	inFile, err := file.Lookup(s.Name)
	return !s.Hidden || s.Source.Kind == config.KindDefault || err != nil || inFile.Value != s.Value
}

// instancesByName holds the instances of a program's components by their own names, such as audit.
type instancesByName map[string][]param.InstanceName

func instancesOf(statuses []framework.Status) instancesByName {
	instances := instancesByName{}
	for _, status := range statuses {
		if status.Instance != "" {
			instance := param.InstanceName{Namespace: status.Framework + "_" + status.Component, Name: status.Instance}
			instances[status.Instance] = append(instances[status.Instance], instance)
		}
	}
	return instances
}

// ownerOf returns the instance to which a setting belongs, and the name of the parameter that it inherits from.
func (all instancesByName) ownerOf(s config.Setting) (owner param.InstanceName, template string) {
	for _, instance := range all[s.Instance] {
		if key, found := strings.CutPrefix(s.Name, instance.Flat()+"_"); found {
			return instance, instance.Namespace + "_" + key
		}
	}
	return param.InstanceName{}, ""
}
