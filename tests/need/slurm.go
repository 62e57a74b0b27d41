package need

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// slurmConf takes the folder, and the addresses of east and west. Each node claims more CPUs than the
// machine may have, and the plugins are those that need no control groups.
const slurmConf = `ClusterName=test
SlurmctldHost=east(%[2]s)
NodeName=east NodeAddr=%[2]s CPUs=32
NodeName=west NodeAddr=%[3]s CPUs=32
PartitionName=all Nodes=ALL Default=YES
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
MessageTimeout=60
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
AuthInfo=socket=%[1]s/munge
StateSaveLocation=%[1]s
SlurmctldPidFile=%[1]s/slurmctld.pid
SlurmdPidFile=%[1]s/%%n.pid
SlurmdSpoolDir=%[1]s/%%n
TmpFS=%[1]s/%%n
`

// Slurm runs a cluster of [TwoHosts] until the test ends. It returns the start of a command line that
// runs a program, such as srun, on the first node.
func Slurm(t testing.TB) []string {
	t.Helper()
	hosts := TwoHosts(t)
	// The name of a socket in t.TempDir could be too long, and munged wants a folder that all can enter.
	folder, err := os.MkdirTemp("", "slurm")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(folder) })
	in := func(name string) string { return filepath.Join(folder, name) }
	err = errors.Join(
		os.Chmod(folder, 0o755),
		os.WriteFile(in("munge.key"), []byte(rand.Text()+rand.Text()), 0o600),
		os.WriteFile(in("slurm.conf"), fmt.Appendf(nil, slurmConf, folder, hosts[0].Address, hosts[1].Address), 0o644),
		// slurmd looks for control groups whatever its plugins are, and must not touch the machine's.
		os.WriteFile(in("cgroup.conf"), []byte("CgroupPlugin=cgroup/v1\nCgroupMountpoint="+in("cgroups")+"\n"), 0o644),
		os.Mkdir(in("cgroups"), 0o755), os.Mkdir(in("east"), 0o755), os.Mkdir(in("west"), 0o755))
	if err != nil {
		t.Fatal(err)
	}
	conf := "SLURM_CONF=" + in("slurm.conf")
	onFirstNode := hosts[0].Enter("env", conf)

	hosts[0].startDaemon(t, conf, Program(t, "munged"), "--foreground", "--socket", in("munge"), "--key-file", in("munge.key"),
		"--pid-file", in("munge.pid"), "--seed-file", in("munge.seed"))
	awaitOutput(t, "", "test", "-S", in("munge"))
	hosts[0].startDaemon(t, conf, Program(t, "slurmctld"), "-D")
	// A node that finds no controller pauses for a second.
	awaitOutput(t, "", hosts[0].Enter("sh", "-c", "ss --no-header --listening --tcp sport 6817 | grep -q .")...)
	for _, h := range hosts {
		h.startDaemon(t, conf, Program(t, "slurmd"), "-D", "-N", h.Name)
	}
	awaitOutput(t, "2 idle", append(slices.Clip(onFirstNode), Program(t, "sinfo"), "--noheader", "--format=%D %t")...)
	return slices.Clip(onFirstNode)
}

// startDaemon gives a program its own namespace of processes, so that all that it starts ends with the test.
func (h Host) startDaemon(t testing.TB, variable string, argv ...string) {
	argv = append(h.Enter("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", `"$@" & cat; exit`, "sh", "env", variable), argv...)
	var log bytes.Buffer
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s:\n%s", argv, &log)
		}
	})
	daemon := exec.Command(argv[0], argv[1:]...)
	daemon.Stdout, daemon.Stderr = &log, &log
	startUntilEnd(t, daemon)
}

// awaitOutput repeats a command until it succeeds and prints what is wanted.
func awaitOutput(t testing.TB, want string, argv ...string) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		out, err := exec.Command(argv[0], argv[1:]...).Output()
		if err == nil && strings.TrimSpace(string(out)) == want {
			return
		}
		if time.Now().After(limit) {
			t.Fatalf("%s still gives %q, %v", argv, out, err)
		}
	}
}
