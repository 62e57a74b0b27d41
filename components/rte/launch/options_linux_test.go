package launch_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mca/mca/components/rte/launch"
)

func TestEachLineGetsOneTag(t *testing.T) {
	const long = 200_000
	job := script(2, fmt.Sprintf(`printf 'a\nb\n'; head -c %d /dev/zero | tr '\0' x; echo; printf last >&2`, long))
	job.TagOutput = true
	xs := strings.Repeat("x", long)
	wantOutput(t, job, "[0] a", "[0] b", "[0] last", "[0] "+xs, "[1] a", "[1] b", "[1] last", "[1] "+xs)
}

// It is not parallel, since the signal reaches every job of this process.
func TestASignalBeginsTheGrace(t *testing.T) {
	job := script(1, `trap "" TERM; kill -TERM $PPID; exec sleep 600`)
	job.Grace = 50 * time.Millisecond
	wantFailure(t, launch.Run(t.Context(), job), 137, "grace of 50ms")
}
