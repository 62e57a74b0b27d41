package heap_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/rte/launch"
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
			atomics[int64](r)
			locks(r)
			peers := r.peers(address(local(r, alloc[byte](r, 1))))
			r.expect(r.Rank() != 2 || len(peers) == 1 && r.activeFrames(0) <= 1, "the ranks of one host do not map each other's heaps")
			r.expect(r.Rank() != 1 || len(peers) == 0, "it maps a heap of another host")
		})
	})
}

func TestAnotherHostWithoutMessages(t *testing.T) {
	setup{ranks: 2, settings: "onesided=sm", wrapper: oddRanksElsewhere}.run(t, func(r rank) {
		err := alloc[int64](r, 1).Put(r.next(), 0, []int64{1})
		r.refused(err, job.ErrUnreachable, []string{`rank 1 on "odd"`, "another host"}[r.Rank()])
	})
}

func TestHistogramCountsAlikeAcrossHosts(t *testing.T) {
	acrossHosts := oddRanksElsewhere(t)
	histogram := filepath.Join(need.Built(t, "github.com/mca/mca/examples/histogram"), "histogram")
	run := func(wrapper []string) string {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		args := append(wrapper, histogram, "-samples", "400000")
		var output, errorOutput bytes.Buffer
		err := launch.Run(ctx, launch.Job{
			Ranks: 4, Program: args[0], Args: args[1:], Stdout: &output, Stderr: &errorOutput,
			Env: []string{"PATH=" + os.Getenv("PATH"), "OMPI_MCA_mca_base_param_files=none"},
		})
		if err != nil || !strings.Contains(output.String(), "\nok ") {
			t.Fatalf("%v\n%s%s", err, &output, &errorOutput)
		}
		return output.String()
	}
	if one, two := run(nil), run(acrossHosts); one != two {
		t.Errorf("one host gives\n%s\nand two give\n%s", one, two)
	}
}
