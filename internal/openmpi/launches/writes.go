package launches

import (
	"path"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/mpirun"
	"github.com/mca/mca/internal/openmpi/script"
	"github.com/mca/mca/internal/openmpi/source"
	"github.com/mca/mca/internal/settings/conflex"
	"github.com/mca/mca/internal/settings/watch"
)

// writtenFiles is what the script has written to Open MPI's usual files so far.
type writtenFiles struct {
	followed int // of the script's writes
	inForce  []written
	settings int // in those
	// partial says that the files hold more than inForce.
	partial bool
}

// written is the settings of one write.
type written struct {
	path string
	*source.Set
}

func (f *writtenFiles) addTo(set *source.Set) {
	set.Partial = set.Partial || f.partial
	for _, w := range f.inForce {
		set.Include(w.Set)
	}
}

// followWrites takes in the script's writes up to the given count.
func (k *checker) followWrites(count int) {
	f := &k.files
	for ; f.followed < count; f.followed++ {
		w := k.script.Writes[f.followed]
		name := path.Base(w.Path)
		isUsual := name == "mca-params.conf" || strings.HasSuffix(name, "-mca-params.conf") || name == source.OverrideFile
		if !isUsual && !slices.ContainsFunc(w.Lines, k.setsParameter) {
			continue
		}
		set := k.parseWrite(w)
		if isUsual && !w.Append {
			k.dropWrites(func(earlier written) bool { return earlier.path == w.Path })
		}
		size := len(set.Entries) + len(set.Launcher) + 1
		f.partial = f.partial || isUsual && set.Partial
		if !isUsual || w.Uncertain || f.settings+size > script.MaxInForce {
			f.partial = f.partial || isUsual
			k.judgeFile(set)
			continue
		}
		f.inForce, f.settings = append(f.inForce, written{w.Path, set}), f.settings+size
	}
}

func (k *checker) setsParameter(line script.Word) bool {
	name, rest := conflex.CutName(strings.TrimSpace(line.Text))
	return strings.Contains(name, "_") && k.catalog.Find(name) != nil && strings.HasPrefix(strings.TrimSpace(rest), "=")
}

// endWrites forgets the files at the end of the script, or of an image's stage.
func (k *checker) endWrites() {
	k.dropWrites(func(written) bool { return true })
	k.files.partial = false
}

// dropWrites takes writes out of force, and judges those that no launch has had.
func (k *checker) dropWrites(drop func(written) bool) {
	f := &k.files
	f.inForce = slices.DeleteFunc(f.inForce, func(w written) bool {
		if !drop(w) {
			return false
		}
		entries := slices.Concat(w.Entries, w.Launcher)
		f.settings -= len(entries) + 1
		if len(entries) == 0 || !k.judged[entries[0]] {
			k.judgeFile(w.Set)
		}
		return true
	})
}

func (k *checker) judgeFile(file *source.Set) {
	set := k.newSet()
	set.Partial, set.Disk.Folders = true, nil
	set.Include(file)
	k.judge(set)
}

// parseWrite reads the known lines of a write as a file, and places its settings at the script's lines.
func (k *checker) parseWrite(w script.Write) *source.Set {
	known := slices.DeleteFunc(slices.Clone(w.Lines), func(line script.Word) bool { return !line.Known() })
	var text strings.Builder
	for _, line := range known {
		text.WriteString(line.Text + "\n")
	}
	file := config.Origin{Kind: config.KindFile, Name: mpirun.Show(w.Path)}
	if path.Base(w.Path) == source.OverrideFile {
		file.Kind = config.KindOverride
	}
	set, _ := source.Parse(k.catalog, file, ".conf", watch.Content{Data: []byte(text.String())}, nil)
	set.Partial, set.Silenced = len(known) < len(w.Lines), nil
	place := func(at config.Origin) config.Origin { return k.at(known[min(max(at.Line, 1), len(known))-1].Line) }
	for _, e := range slices.Concat(set.Entries, set.Launcher) {
		e.Origin = place(e.Origin)
		// The site's file ranks below the user's.
		if e.Rank != source.RankOverride && path.Base(w.Path) != "mca-params.conf" {
			e.Rank++
		}
	}
	for i, p := range set.Problems {
		set.Problems[i].Source = place(p.Source)
	}
	return set
}
