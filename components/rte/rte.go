// Package rte is the run-time environment: a process's connection to the launcher, such as mca run,
// mpirun or srun, that started it as one of the processes of a parallel job. Those are called ranks,
// and are numbered from 0. This layer tells a process its rank and the size of its job, and carries
// the addresses by which the ranks then reach each other. No message of the program passes through it.
package rte

import (
	"context"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// Framework selects the Launcher that started this process.
var Framework = framework.NewOne[Launcher]("rte", "connects a process to the launcher of its job").Params(Grace, Survive, Profile).Fixed()

// DefaultGrace is the default of [Grace].
const DefaultGrace = 10 * time.Second

var (
	// Grace is rte_base_grace.
	Grace = config.New("rte_base_grace", DefaultGrace,
		"how long ranks that were told to stop have before they are killed; a checkpoint that makes progress extends it").Min(0).Level(3)
	// Survive is rte_base_survive.
	Survive = config.New("rte_base_survive", false, "let the other ranks go on when one is lost; only the calls that involve it fail").Level(3)
	// Profile is rte_base_profile.
	Profile = config.New("rte_base_profile", false, "add up the time, number and bytes of each rank's calls").Level(3)
)

// A Launcher is a process's connection to whatever started its job. Opening one contacts nobody:
// the first Exchange does. Its methods are safe for concurrent use.
type Launcher interface {
	// Rank returns this process's number in the job, from 0.
	Rank() int
	// Size returns the number of ranks in the job.
	Size() int
	// Exchange gives mine to every rank and returns what each gave, by rank. It blocks until all
	// have called it as often as this one has. It is slow, and meant for a few kilobytes at the
	// start of a job. After a failure, later calls fail too.
	Exchange(ctx context.Context, mine []byte) ([][]byte, error)
	// Lost returns a channel that is closed if the launcher dies after the first Exchange.
	// It is nil where there is no launcher to lose.
	Lost() <-chan struct{}
}
