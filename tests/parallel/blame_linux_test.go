package parallel_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/framework"
)

var blameRuns = flag.Int("blame-runs", 0, "how often to run each kind of failure (default 2, or 100 under CI=true)")

// failingProgram is a whole program, which starts its own ranks unless a launcher has. One of them
// ends as told, and the others exit with status 1 as soon as they notice.
func failingProgram(ranks int, how string, culprit int) {
	body := func(ctx context.Context, j *job.Job) error {
		if err := j.Barrier(ctx); err != nil || j.Rank() != culprit {
			// Each waits for the next, so most hear of the failure through a rank that gives up.
			_, err = j.Recv(ctx, (j.Rank()+1)%j.Size(), 0, nil)
			fmt.Println("survivor:", err)
			if how == "fatal" || how == "deferred" {
				os.Exit(1)
			}
			return err
		}
		switch how {
		case "panic", "fatal":
			panic("on purpose")
		case "deferred":
			defer func() { _ = j.Leave(ctx) }()
			panic("on purpose")
		case "error":
			return errOnPurpose
		case "kill":
			return syscall.Kill(os.Getpid(), syscall.SIGKILL)
		case "exit":
			os.Exit(0)
		}
		return nil
	}
	var opts framework.Options
	if how == "settings" && os.Getenv("PMI_RANK") == strconv.Itoa(culprit) {
		opts.Standard.Args = []string{"--mca", "btl_sm_ring_size", "wrong"}
	}
	err := job.Run(context.Background(), ranks, opts, body)
	if errors.Is(err, errOnPurpose) {
		os.Exit(7)
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

var errOnPurpose = errors.New("on purpose")

// underRaceDetector keeps CI from making the hundred runs a second time, and slower.
func underRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func TestTheFirstCauseIsReported(t *testing.T) {
	runs := 2
	if *blameRuns > 0 {
		runs = *blameRuns
	} else if os.Getenv("CI") == "true" && !underRaceDetector() {
		runs = 100
	}
	for how, c := range map[string]struct {
		report, survivors string
		runs              int
	}{
		"panic":    {"exited with status 2$", "was lost", runs},
		"error":    {"exited with status 7$", "was lost", runs},
		"kill":     {"was killed by signal 9", "was lost", runs},
		"fatal":    {"exited with status 2$", "was lost", 2},
		"deferred": {"exited with status 2(;|$)", "", 2},
		"exit":     {"quit the job without leaving it, and then rank . exited with status 1$", "was lost", 2},
		"leave":    {".*left while it was still needed", "(has left|was lost: it left)", 2},
		"settings": {"exited with status 1$", "", 2},
	} {
		for _, ranks := range []int{2, 4} {
			t.Run(fmt.Sprint(how, "/", ranks), func(t *testing.T) {
				t.Parallel()
				for run := range max(c.runs, *blameRuns) {
					culprit := (run/2 + 1) % ranks
					argv := []string{self, "fail", strconv.Itoa(ranks), how, strconv.Itoa(culprit)}
					if run%2 == 0 {
						argv = append(ours(t, ranks), argv...)
					}
					p := command(t, plan{}, argv...)
					p.wantFailure()
					p.wantTimes(1, fmt.Sprintf("^rank %d %s", culprit, c.report))
					if c.survivors != "" {
						p.wantTimes(ranks-1, fmt.Sprintf("^survivor: rank %d %s", culprit, c.survivors))
					}
					if t.Failed() {
						t.Fatalf("in run %d:\n%s", run, strings.Join(p.lines, "\n"))
					}
				}
			})
		}
	}
}
