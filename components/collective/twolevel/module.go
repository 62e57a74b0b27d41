package twolevel

import (
	"context"
	"slices"

	"github.com/mca/mca/components/collective"
)

type module struct {
	rank int
	// ranksOn has the ranks of each host in order, and hostOf is its inverse. Hosts are in the order of their leaders.
	ranksOn [][]int
	hostOf  []int
	// mostOnHost is the number of ranks on the fullest host.
	mostOnHost int

	// acrossHosts is nil except on a leader. flat moves the data that gains nothing from passing through the leaders.
	withinHost, acrossHosts, flat collective.Module
	// phase is the running one's. As a local variable it would be allocated for each.
	phase collective.Transfer
}

func newModule(g *collective.Group, leaders, leaderOf []int) *module {
	m := &module{rank: g.Rank(), ranksOn: make([][]int, len(leaders))}
	for rank, leader := range leaderOf {
		host, _ := slices.BinarySearch(leaders, leader)
		m.hostOf = append(m.hostOf, host)
		m.ranksOn[host] = append(m.ranksOn[host], rank)
		m.mostOnHost = max(m.mostOnHost, len(m.ranksOn[host]))
	}
	return m
}

func (m *module) isLeader() bool { return m.acrossHosts != nil }

func (m *module) Skip(ctx context.Context) error {
	for _, phase := range []collective.Module{m.withinHost, m.acrossHosts, m.withinHost} {
		if phase == nil {
			continue
		}
		if err := phase.Skip(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (m *module) Run(ctx context.Context, t *collective.Transfer, c *collective.Comparison) error {
	switch t.Kind {
	case collective.KindBroadcast:
		return m.broadcast(ctx, t, c)
	case collective.KindAllGather:
		return m.allGather(ctx, t, c)
	case collective.KindReduce, collective.KindAllReduce:
		return m.reduce(ctx, t, c)
	}
	err := m.runPhases(ctx, c, collective.Transfer{}, collective.Transfer{}, collective.Transfer{})
	if err != nil || !c.Agreed() {
		return err
	}
	return m.flat.Run(ctx, t, nil)
}

// runPhases passes the comparison through all three phases, also once it has failed, so that every rank learns of that.
func (m *module) runPhases(ctx context.Context, c *collective.Comparison, up, across, down collective.Transfer) error {
	if err := m.runPhase(ctx, m.withinHost, up, c); err != nil {
		return err
	}
	if err := m.runPhase(ctx, m.acrossHosts, across, c); err != nil {
		return err
	}
	return m.runPhase(ctx, m.withinHost, down, c)
}

func (m *module) runPhase(ctx context.Context, part collective.Module, t collective.Transfer, c *collective.Comparison) error {
	if part == nil {
		return nil
	}
	if c.Agreed() {
		m.phase = t
	}
	err := part.Run(ctx, &m.phase, c)
	m.phase = collective.Transfer{}
	return err
}

func broadcastOf(buf []byte, root int, isRoot bool) collective.Transfer {
	t := collective.Transfer{Kind: collective.KindBroadcast, Root: root, Size: len(buf), Recv: buf}
	if isRoot {
		t.Send, t.Recv = buf, nil
	}
	return t
}

// broadcast serves the root's host in the first phase, and the other hosts in the last.
func (m *module) broadcast(ctx context.Context, t *collective.Transfer, c *collective.Comparison) error {
	buf, rootHost := t.Recv, m.hostOf[t.Root]
	if m.rank == t.Root {
		buf = t.Send
	}
	if m.hostOf[m.rank] == rootHost {
		up := broadcastOf(buf, slices.Index(m.ranksOn[rootHost], t.Root), m.rank == t.Root)
		return m.runPhases(ctx, c, up, broadcastOf(buf, rootHost, true), collective.Transfer{})
	}
	return m.runPhases(ctx, c, collective.Transfer{}, broadcastOf(buf, rootHost, false), broadcastOf(buf, 0, m.isLeader()))
}

// reduce combines the values of each host, and then those of the hosts.
func (m *module) reduce(ctx context.Context, t *collective.Transfer, c *collective.Comparison) error {
	wanted := t.Kind == collective.KindAllReduce || m.hostOf[m.rank] == m.hostOf[t.Root]
	result := t.Recv
	if result == nil && (m.isLeader() || wanted) {
		scratch := collective.NewScratch(t.Size)
		defer scratch.Release()
		result = scratch.Bytes
	}
	up, across, down := *t, *t, collective.Transfer{}
	up.Kind, up.Root, up.Recv = collective.KindReduce, 0, nil
	if m.isLeader() {
		up.Recv = result
	}
	across.Root, across.Send, across.Recv = m.hostOf[t.Root], result, nil
	if wanted {
		across.Recv, down = result, broadcastOf(result, 0, m.isLeader())
	}
	return m.runPhases(ctx, c, up, across, down)
}

// allGather collects the shares by host, with room on each for as many as the fullest has, and then sorts them by rank.
func (m *module) allGather(ctx context.Context, t *collective.Transfer, c *collective.Comparison) error {
	hostSize, myHost := m.mostOnHost*t.Size, m.hostOf[m.rank]
	scratch := collective.NewScratch(len(m.ranksOn) * hostSize)
	defer scratch.Release()
	byHost := scratch.Bytes
	ours := byHost[myHost*hostSize:][:hostSize]
	up := collective.Transfer{Kind: collective.KindGather, Size: t.Size, Send: t.Send}
	if m.isLeader() {
		up.Send, up.Recv = ours[:t.Size], ours[:len(m.ranksOn[myHost])*t.Size]
		copy(up.Send, t.Send)
		clear(ours[len(up.Recv):])
	}
	across := collective.Transfer{Kind: collective.KindAllGather, Size: hostSize, Send: ours, Recv: byHost}
	if err := m.runPhases(ctx, c, up, across, broadcastOf(byHost, 0, m.isLeader())); err != nil || !c.Agreed() {
		return err
	}
	for host, ranks := range m.ranksOn {
		for i, rank := range ranks {
			copy(t.Share(t.Recv, rank), t.Share(byHost[host*hostSize:], i))
		}
	}
	return nil
}
