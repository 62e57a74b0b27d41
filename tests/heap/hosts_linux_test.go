package heap_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/rte/launch"
	"github.com/mca/mca/tests/need"
)

// oddRanksElsewhere puts the even ranks on the host east, and the odd ones on west.
func oddRanksElsewhere(t *testing.T) []string {
	hosts := need.TwoHosts(t)
	east, west := strings.Join(hosts[0].Enter(), " "), strings.Join(hosts[1].Enter(), " ")
	return []string{"sh", "-c", fmt.Sprintf(`case $PMI_RANK in *[02468]) exec %s "$@";; *) exec %s "$@";; esac`, east, west), "sh"}
}

func TestPeerOnAnotherHost(t *testing.T) {
	withModexOnAndOff(t, setup{ranks: 3, wrapper: oddRanksElsewhere}, func(t *testing.T, s setup, _ bool) {
		s.run(t, func(r rank) {
			atomics[int64](r)
			floats[float64](r)
			locks(r)
			peers := r.peers(address(local(r, alloc[byte](r, 1))))
			r.expect(r.Rank() != 2 || len(peers) == 1 && r.activeFrames(0) <= 1, "the ranks of one host do not map each other's heaps")
			r.expect(r.Rank() != 1 || len(peers) == 0, "it maps a heap of another host")
		})
	})
}

func TestTargetOnAnotherHostDies(t *testing.T) {
	setup{ranks: 2, wrapper: oddRanksElsewhere}.run(t, accessWhileTheTargetDies)
}

func TestAnotherHostWithoutMessages(t *testing.T) {
	setup{ranks: 2, settings: "onesided=sm", wrapper: oddRanksElsewhere}.run(t, func(r rank) {
		err := alloc[int64](r, 1).Put(r.next(), 0, []int64{1})
		r.refused(err, job.ErrUnreachable, []string{`rank 1 on "west"`, "another host"}[r.Rank()])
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
