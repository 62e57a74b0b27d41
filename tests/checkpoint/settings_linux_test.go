package checkpoint_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/rte/launch"
	"github.com/mca/mca/framework"
)

func hollow[T any](context.Context, *framework.Host) (module T, _ error) { return module, nil }

// The ranks have these components beside the built-in ones.
var (
	unflagged = framework.NewOne[int]("clock", "tells the time").Optional().Component("unflagged", 1, hollow[int])
	otherPML  = pml.Framework.Component("other", 1, hollow[pml.Messenger]).OnRequest()
	otherBML  = bml.Framework.Component("other", 1, hollow[bml.Router]).OnRequest()
)

var showSelection = newRole(func(r rank) {
	for _, c := range r.Runtime().Components() {
		fmt.Printf("%s/%s %s\n", c.Framework, c.Component, c.State)
	}
	r.must(pml.Framework.Use(r.Runtime(), func(bare pml.Messenger) error {
		return crcp.Framework.Use(r.Runtime(), func(c crcp.Coordinator) error {
			return errorOf(fmt.Println("wrapped:", c.Messenger() != bare))
		})
	}))
	_, err := r.OpenCheckpoints(r.ctx, "")
	fmt.Println("off:", errors.Is(err, job.ErrCheckpointsOff), err)
})

func TestBkmrkRunsOnlyOnRequest(t *testing.T) {
	s := newSite(t, 2)
	s.run(showSelection, "crcp=").all("crcp/none selected").all("wrapped: false").all("off: true .*--mca crcp bkmrk")
	s.run(showSelection, "crcp=none,bkmrk").all("wrapped: true").all("off: false")
	s.run(showSelection, "crcp=none,bkmrk", "crcp_bkmrk_priority=0").all("wrapped: false")
}

func TestTheFilterLeavesAWholeStack(t *testing.T) {
	const filter = "mca_base_component_distill_checkpoint_ready=1"
	s := newSite(t, 2)
	s.run(showSelection).all("clock/unflagged selected")
	s.run(showSelection, filter).all("clock/unflagged excluded").all("crcp/bkmrk selected")
	s.run(unmatchedSends, filter, "btl=self,sm")
	s.run(unmatchedSends, filter, "btl=self,tcp")
}

func TestVerbosityAndTiming(t *testing.T) {
	s := newSite(t, 2)
	s.do("save:a").has(0, "paused|timing")
	s.do("save:a", "crcp_base_verbose=1").all("paused .*for=checkpoint").has(0, "timing")
	s.do("save:a", "crcp_base_verbose=1", "crcp_bkmrk_verbose=-1").has(0, "paused")
	s.do("save:a", "crcp_bkmrk_verbose=19").all("opened .*crcp/bkmrk").all("closed .*crcp/bkmrk").has(0, "priority=")
	s.do("save:a", "crcp_bkmrk_verbose=20").all("opening .*priority=20 .*verbosity=20")
	s.do("save:a", "crcp_base_verbose=info", "crcp_bkmrk_priority=7").all("opening .*priority=7 .*verbosity=40")
	s.do("restore save:a", "crcp_bkmrk_timing=true").has(0, "paused").
		has(1, `INF timing.* checkpoint=\S+ compare=.* drain=\S+ exchange=\S+ rank=0 total=`).has(1, "timing.* restart=")
}

func TestRanksThatDisagreeCannotJoin(t *testing.T) {
	for setting, value := range map[string]string{"crcp": "none", "pml": "other", "bml": "other"} {
		s := newSite(t, 3)
		var text bytes.Buffer
		mixed := s.job(showSelection, &text)
		mixed.Program, mixed.Args = "/bin/sh", []string{"-c", `[ $PMI_RANK = 2 ] && export "$1"; exec "$0"`, mixed.Program, "OMPI_MCA_" + setting + "=" + value}
		if launch.Run(s.bounded(), mixed) == nil {
			t.Errorf("the job ran with two kinds of %s", setting)
		}
		output{s, text.String()}.all("the setting " + setting + ` must .* rank 2 has "` + value)
	}
}
