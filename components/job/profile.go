package job

import "github.com/mca/mca/components/internal/profile"

// CallStats add up a rank's calls of one kind, in all its groups. The fields are Name, such as "Send";
// Calls; Bytes, which for a collective counts this rank's share; and Time, which includes waiting.
type CallStats = profile.CallStats

// Profile returns what this rank's calls have cost so far, the longest time first. It is empty unless
// rte_base_profile is set or the job was started by mca run --profile. It waits for no other rank.
func (j *Job) Profile() []CallStats { return j.group.Profile.Calls() }
