package job

import (
	"time"

	"github.com/mca/mca/components/internal/control"
	"github.com/mca/mca/components/internal/profile"
)

// CallStats add up a rank's calls of one kind, in all its groups. The fields are Name, such as "Send";
// Calls; Bytes, which for a collective counts this rank's share; and Time, which includes waiting.
type CallStats = profile.CallStats

// Profile returns what this rank's calls have cost so far, the longest time first. It is empty unless
// rte_base_profile is set or the job was started by mca run --profile. It waits for no other rank.
func (j *Job) Profile() []CallStats { return j.group.Profile.Calls() }

func (j *Job) sendProfile() {
	if j.group.Profile != nil {
		j.launcher.Send(control.Message{Kind: control.Profile, Calls: j.Profile()})
	}
}

// profiled guards each deferred record, so that a call without a profile does not read the clock.
func (g *Group) profiled() bool { return g.group.Profile != nil }

func (g *Group) record(name string, bytes int, began time.Time) {
	g.group.Profile.Record(name, bytes, began)
}

// recordReceive takes the address of the call's result, which is not known when it is deferred.
func (g *Group) recordReceive(name string, sent int, received *Status, began time.Time) {
	g.record(name, sent+received.Size, began)
}

// recordCounted is recordReceive for a call that counts its bytes as it goes.
func (g *Group) recordCounted(name string, bytes *int, began time.Time) {
	g.record(name, *bytes, began)
}
