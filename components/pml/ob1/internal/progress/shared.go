package progress

import "github.com/mca/mca/components/pml"

// Policy returns the loop's way of waiting, for other layers to follow.
func (l *Loop) Policy() pml.WaitPolicy {
	p := &l.policy
	return pml.WaitPolicy{SpinTime: l.spinTime(), Alone: p.alone, Oversubscribed: p.oversubscribed, FewThreads: p.fewThreads}
}
