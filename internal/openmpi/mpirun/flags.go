package mpirun

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/mca/mca/internal/settings/suggest"
)

// The flags are those in the tables of 4.1.4 and 5.0.11. Each = after a name stands for an argument.
const (
	flagsOfBoth = `h help V version v verbose n= N= x= host= hostfile= default-hostfile= app= mca== gmca== tune= am= map-by= rank-by= bind-to=
		allow-run-as-root bind-to-core bycore bynode byslot continuous cpu-list= cpus-per-proc= debug debug-daemons debug-daemons-file
		disable-recovery display-allocation display-devel-map display-map display-topo do-not-launch dvm enable-recovery get-stack-traces
		launch-agent= leave-session-attached max-restarts= max-vm-size= merge-stderr-to-stdout nolocal nooversubscribe noprefix npernode=
		npersocket= output-filename= output-proctable oversubscribe path= pernode personality= ppr= prefix= preload-binary preload-files=
		rankfile= report-bindings report-child-jobs-separately report-pid= report-state-on-timeout report-uri= show-progress stdin=
		tag-output timeout= timestamp-output use-hwthread-cpus wdir= xml xterm=`
	flagsOf4 = `q quiet d debug-devel rf= cf= cartofile= bind-to-socket debugger= display-devel-allocation display-diffable-map do-not-resolve
		enable-instant-on-support fwd-mpirun-port hnp= index-argv-by-rank novm ompi-server= report-events= set-cwd-to-session-dir tv
		use-regexp xml-file=`
	flagsOf5 = `prtemca== pmixmca== omca== gomca== amca= app-pmix-prefix= append-env== arch= display= display-comm display-comm-finalize file=
		forward-signals= fwd-environment gpu-support= hetero-nodes initial-errhandler= memory-alloc-kinds= no-aggregate-help no-app-prefix
		output= output-directory= parsable parseable prepend-env== pset= rtos= runtime-options= soft spawn-timeout= stop-in-app stop-in-init
		stop-on-exec stream-buffering= tmpdir= unset-env= with-ft=`
)

var aliases = map[string]string{
	"np": "n", "c": "n", "H": "host", "machinefile": "hostfile", "wd": "wdir", "s": "preload-binary", "cpu-set": "cpu-list",
	"cpus-per-rank": "cpus-per-proc", "mapby": "map-by", "rankby": "rank-by", "bindto": "bind-to",
}

// foreignFlags belong to the launchers of MPICH, Intel MPI, Cray and IBM.
var foreignFlags = strings.Fields(`ppn perhost f hosts env genv envall genvall envlist genvlist envnone launcher bootstrap iface l prepend-rank
	print-rank-map configfile rr binding depth cpu-bind gpu pami_noib smpiargs tcp ibv`)

type flag struct {
	args int
	only int // the one major version that has it, or 0
}

var flags = sync.OnceValue(func() map[string]flag {
	all := map[string]flag{}
	for only, list := range map[int]string{0: flagsOfBoth, 4: flagsOf4, 5: flagsOf5} {
		for word := range strings.FieldsSeq(list) {
			all[strings.TrimRight(word, "=")] = flag{strings.Count(word, "="), only}
		}
	}
	return all
})

func lookUp(written string) (name string, f flag, known bool) {
	name = written
	if usual, isAlias := aliases[written]; isAlias {
		name = usual
	}
	f, known = flags()[name]
	return name, f, known
}

// In reports whether a major version has the flag.
func (o Option) In(major int) bool {
	only := flags()[o.Name].only
	return only == 0 || only == major
}

// Complete reports whether the flag has all its arguments.
func (o Option) Complete() bool { return len(o.Args) >= flags()[o.Name].args }

var flagNames = sync.OnceValue(func() *suggest.Index { return suggest.New(slices.Collect(maps.Keys(flags()))) })

// NearestFlag returns the flag that a word may have been meant as, or "". It returns none for the start
// of a flag's name, which version 5 accepts.
func NearestFlag(word string) string {
	name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
	if near := flagNames().Nearest(name); len(near) > 2 && !strings.HasPrefix(near, name) {
		return "--" + near
	}
	return ""
}
