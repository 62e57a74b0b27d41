package heap_test

import (
	"bufio"
	"fmt"
	"os/exec"
	"testing"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/tests/need"
)

// newHost returns the number of a process that holds a network and a host name until the test ends.
func newHost(t *testing.T, name string) int {
	holder := exec.CommandContext(t.Context(), need.Program(t, "unshare"), "--net", "--uts",
		"sh", "-c", `echo "$0" >/proc/sys/kernel/hostname && echo && exec sleep 120`, name)
	output, err := holder.StdoutPipe()
	if err == nil {
		err = holder.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = holder.Wait() }) // the test's context has killed it
	if !bufio.NewScanner(output).Scan() {
		need.Missing(t, "network namespaces cannot be made here")
	}
	return holder.Process.Pid
}

// oddRanksElsewhere puts the ranks on two hosts that have a cable between them, and no other way out.
func oddRanksElsewhere(t *testing.T) []string {
	need.Root(t)
	need.Program(t, "nsenter")
	need.Program(t, "ip")
	even, odd := newHost(t, "even"), newHost(t, "odd")
	script := fmt.Sprintf("nsenter -t %d -n ip link add cable type veth peer name cable netns %d\n", even, odd)
	for i, host := range []int{even, odd} {
		script += fmt.Sprintf("nsenter -t %d -n sh -ec 'ip address add 192.0.2.%d/24 dev cable; ip link set cable up; ip link set lo up'\n", host, i+1)
	}
	if out, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		need.Missing(t, fmt.Sprintf("the hosts cannot be linked: %v: %s", err, out))
	}
	return []string{"sh", "-c", fmt.Sprintf(`exec nsenter -t $((PMI_RANK %% 2 ? %d : %d)) -n -u "$@"`, odd, even), "sh"}
}

func TestPeerOnAnotherHost(t *testing.T) {
	withModexOnAndOff(t, setup{ranks: 3, wrapper: oddRanksElsewhere}, func(t *testing.T, s setup, _ bool) {
		s.run(t, func(r rank) {
			a := alloc[int64](r, 1)
			if r.Rank() == 1 {
				r.refused(a.Put(0, 0, []int64{1}), job.ErrUnreachable, "another host")
			} else {
				r.refused(errorOf(job.Add(a, 1, 0, 1)), job.ErrUnreachable, `rank 1 on "odd"`)
			}
			r.must(a.Put(2-r.Rank(), 0, []int64{7}))
			r.barrier()
			r.expect(local(r, a)[0] == 7, "the ranks of one host do not reach each other")
		})
	})
}
