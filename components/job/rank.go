package job

import (
	"errors"
	"os"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/internal/control"
	"github.com/mca/mca/components/internal/profile"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/agree"
	"github.com/mca/mca/components/rte/launch"
	"github.com/mca/mca/components/rte/pmi"
	"github.com/mca/mca/framework"
)

// A rankField adds the rank to every line of a log. It is negative while the rank is unknown.
type rankField struct{ atomic.Int64 }

func (r *rankField) Run(event *zerolog.Event, _ zerolog.Level, _ string) {
	if rank := r.Load(); rank >= 0 {
		event.Int64("rank", rank)
	}
}

// takeControl returns the connection to mca run or to the process that called [Run], or nil.
func takeControl(rt *framework.Runtime) *control.Conn {
	if selectedComponent(rt, rte.Framework.Name()) != pmi.Component.Info().Component {
		return nil
	}
	return launch.TakeControl()
}

// newProfile returns nil unless the settings or the launcher ask for a profile.
func newProfile(rt *framework.Runtime, launcher *control.Conn) *profile.Recorder {
	if rte.Profile.Get(rt.Snapshot()) || launcher != nil && os.Getenv(control.ProfileVariable) != "" {
		return profile.NewRecorder()
	}
	return nil
}

// rankNamedBy returns the rank that an error blames.
func rankNamedBy(err error) (rank int, found bool) {
	if peer, ok := errors.AsType[*PeerError](err); ok {
		return peer.Rank, true
	}
	if failure, ok := errors.AsType[*agree.Failure](err); ok {
		return failure.Rank, true
	}
	return 0, false
}

// announceEnd tells the launcher that this rank is ending, and of which other rank's doing if why names one.
func announceEnd(launcher *control.Conn, why error) {
	if rank, found := rankNamedBy(why); found {
		launcher.Send(control.Message{Kind: control.GivingUp, Peer: rank})
	}
	launcher.Send(control.Message{Kind: control.Ending})
}
