package parallel_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/tests/need"
)

const survive = "rte_base_survive=true"

func (r rank) die() { r.must(syscall.Kill(os.Getpid(), syscall.SIGKILL)) }

func onSurvivors(ctx context.Context, g *job.Group, solve func(context.Context, *job.Group) error) error {
	for {
		untilLoss, cancel := g.UntilLoss(ctx)
		err := solve(untilLoss, g)
		cancel()
		if err == nil || len(g.Lost()) == 0 {
			return err
		}
		g, err = g.Shrink(ctx)
		if err != nil {
			return err
		}
	}
}

// outliveRanks has one of the victims die in each try at a mix of messages and collectives.
func outliveRanks(r rank, victims ...int) {
	const rounds = 12
	r.must(onSurvivors(r.ctx, r.Group, func(ctx context.Context, g *job.Group) error {
		lost := r.Size() - g.Size()
		for round := range rounds {
			if lost < len(victims) && victims[lost] == r.Rank() && round == 3*lost {
				r.die()
			}
			next, previous := (g.Rank()+1)%g.Size(), (g.Rank()+g.Size()-1)%g.Size()
			if _, err := g.SendRecv(ctx, next, 0, noise(0, 100*kib), previous, 0, make([]byte, 100*kib)); err != nil {
				return err
			}
			ones := slices.Repeat([]int{1}, 1+round%2*50_000)
			if err := job.AllReduce(ctx, g, ones, ones, job.Sum); err != nil {
				return err
			}
			r.expect(slices.Min(ones) == g.Size() && slices.Max(ones) == g.Size(), "a sum over %d ranks is wrong", g.Size())
		}
		fmt.Println("solved by", g.Size())
		return nil
	}))
}

func mpirunThatRecovers(t *testing.T, ranks int) []string {
	return append(mpirun(t, ranks), "--enable-recovery")
}

// mpirun5ThatRecovers runs on a host of its own, as it refuses to keep to the loopback interface while there is another.
func mpirun5ThatRecovers(t *testing.T, ranks int) []string {
	program := filepath.Join(need.OpenMPI5(t), "mpirun")
	return need.LoneHost(t).Enter(program,
		"--allow-run-as-root", "--oversubscribe", "--runtime-options", "recoverable", "-n", strconv.Itoa(ranks))
}

func hydraWithoutCleanup(t *testing.T, ranks int) []string {
	return append(slices.Insert(hydra(t, ranks), 1, "-disable-auto-cleanup"), "sh", "-c", `trap : USR1; "$0" "$@"; exit $?`)
}

func TestSurvivorsFinishTheWork(t *testing.T) {
	each(t, map[string]plan{
		"sm":        {},
		"tcp":       {settings: "btl=self,tcp"},
		"mpirun 4":  {under: mpirunThatRecovers},
		"mpirun 5":  {under: mpirun5ThatRecovers},
		"hydra":     {under: hydraWithoutCleanup},
		"two hosts": {under: srunOnTwoHosts, settings: "rte_base_meeting_folder=."},
	}, func(t *testing.T, _ string, p plan) {
		p.ranks, p.settings = 6, p.settings+" "+survive
		j := start(t, p, func(r rank) { outliveRanks(r, 4, 0) })
		err := j.end()
		j.wantTimes(4, "^solved by 4$")
		j.wantTimes(4, "^finished$")
		if p.under == nil {
			must(t, err)
			j.wantTimes(2, `^rank [04] was killed by signal 9 \(killed\), and the job went on without it$`)
		}
	})
}

func TestWhichLossesFailAJobThatSurvives(t *testing.T) {
	awaitLoss := func(r rank) error {
		_, err := r.Recv(r.ctx, 1, 0, nil)
		r.wantLost(err, 1)
		return err
	}
	type ending struct {
		rank0, rank1 func(r rank)
		report       string
	}
	each(t, map[string]ending{
		"a rank's own failure": {
			rank0: func(r rank) { _ = awaitLoss(r); fmt.Println("went on") }, rank1: func(rank) { os.Exit(7) },
			report: "^rank 1 exited with status 7$",
		},
		"no survivor succeeds": {
			rank0: func(r rank) { _ = awaitLoss(r); fmt.Println("went on"); os.Exit(3) }, rank1: rank.die,
			report: "^rank 1 was killed by signal 9 .killed.$",
		},
		"the others had left": {
			rank0: func(rank) { fmt.Println("went on") },
			rank1: func(r rank) {
				_, err := r.Recv(r.ctx, 0, 0, nil)
				r.expect(errors.Is(err, job.ErrLeft), "got %v", err)
				r.die()
			},
			report: "^rank 1 was killed by signal 9 .killed.$",
		},
	}, func(t *testing.T, _ string, e ending) {
		j := start(t, plan{ranks: 2, settings: survive}, func(r rank) { []func(rank){e.rank0, e.rank1}[r.Rank()](r) })
		j.wantFailure()
		j.wantTimes(1, "^went on$")
		j.wantTimes(1, e.report)
	})
}

func TestAllRanksMustAgreeToSurvive(t *testing.T) {
	t.Parallel()
	differ := func(number int) { os.Setenv("OMPI_MCA_rte_base_survive", strconv.Itoa(number)) }
	j := start(t, plan{ranks: 2, prepare: differ}, func(rank) {})
	j.wantFailure()
	j.wantTimes(2, "rte_base_survive must be the same on every rank")
}
