// Package identity reads from a launcher's variables which rank of which job a process is.
//
// Variables are inherited, so the children of a rank would take themselves for that rank. Joining
// therefore leaves a mark in the environment, which names the places that are taken.
package identity

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/mca/mca/framework"
)

// MaxRanks is the size of the largest job.
const MaxRanks = 1 << 20

const takenVariable = "MCA_RTE_TAKEN"

// A Place is one rank of one job.
type Place struct {
	Rank, Size int
	// Job is the same for the ranks of a job. It is a digest, and so can be a public file name.
	Job string
	// Advice, which may be empty, ends the message that other ranks have not come.
	Advice string
}

// Variables names what one launcher sets.
type Variables struct {
	launcher string
	// marker is the variable that only a rank has.
	marker     string
	rank, size string
	// exactSize, where it is set, outranks size. srun --preserve-env leaves SLURM_NTASKS at the allocation's.
	exactSize string
	job       []string
	// salt, where it is set, tells apart jobs of one name. Those of mpirun have only 16 bits.
	salt string
}

// The launchers that give a process its identity and nothing more.
var (
	Mpirun = Variables{
		launcher: "Open MPI's mpirun", marker: "OMPI_COMM_WORLD_RANK", rank: "OMPI_COMM_WORLD_RANK", size: "OMPI_COMM_WORLD_SIZE",
		job: []string{"PMIX_NAMESPACE"}, salt: "OMPI_MCA_orte_precondition_transports",
	}
	Srun = Variables{
		launcher: "srun", marker: "SLURM_STEP_ID", rank: "SLURM_PROCID", size: "SLURM_NTASKS", exactSize: "SLURM_STEP_NUM_TASKS",
		job: []string{"SLURM_JOB_ID", "SLURM_STEP_ID"}, salt: "SLURM_CLUSTER_NAME",
	}
)

var (
	joined    atomic.Bool
	errJoined = errors.New("this process has joined its launcher's job before, and can do so only once")

	errSlurmShell = fmt.Errorf("%w: Slurm's variables are those of a shell or a batch script, whose commands are no tasks of srun", framework.ErrUnavailable)
)

// Read returns the process's place. Its error wraps [framework.ErrUnavailable] if this launcher
// did not start the process.
func (v Variables) Read() (Place, error) {
	if joined.Load() {
		return Place{}, errJoined
	}
	marker := os.Getenv(v.marker)
	if marker == "" {
		return Place{}, fmt.Errorf("%w: %s did not start this process (%s is not set)", framework.ErrUnavailable, v.launcher, v.marker)
	}
	if isTaken(v.mark()) {
		return Place{}, fmt.Errorf("%w: the variables of %s are those of a parent process", framework.ErrUnavailable, v.launcher)
	}
	if v.marker == Srun.marker && (isSpecialStep(marker) || ofSlurmShell(v.marker)) {
		return Place{}, errSlurmShell
	}
	size, err := Number(v.sizeVariable(), 1, MaxRanks)
	if err != nil {
		return Place{}, err
	}
	rank, err := Number(v.rank, 0, size-1)
	if err != nil {
		return Place{}, err
	}
	for _, name := range v.job {
		if os.Getenv(name) == "" {
			return Place{}, fmt.Errorf("%s is set but %s, which names the job, is not", v.marker, name)
		}
	}
	return Place{Rank: rank, Size: size, Job: v.jobName(), Advice: terminalAdvice(rank)}, nil
}

// isSpecialStep knows the numbers that Slurm gives to a batch script and to the shell of salloc.
func isSpecialStep(id string) bool {
	const firstSpecialStep = 0xfffffff0
	step, err := strconv.ParseInt(id, 10, 64)
	return err == nil && (step < 0 || step >= firstSpecialStep)
}

func (v Variables) sizeVariable() string {
	if os.Getenv(v.exactSize) != "" {
		return v.exactSize
	}
	return v.size
}

func (v Variables) jobName() string {
	parts := []string{v.marker, os.Getenv(v.salt)}
	for _, name := range v.job {
		parts = append(parts, os.Getenv(name))
	}
	return digest(parts)
}

func digest(parts []string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

func isTaken(mark string) bool {
	return slices.Contains(strings.Fields(os.Getenv(takenVariable)), mark)
}

func (v Variables) mark() string { return fmt.Sprintf("%s/%x", v.jobName(), os.Getenv(v.rank)) }

// Number reads a variable that must hold a number from low to high.
func Number(name string, low, high int) (int, error) {
	text, set := os.LookupEnv(name)
	if !set {
		return 0, fmt.Errorf("the launcher's variable %s is not set, though its others are", name)
	}
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < low || n > high {
		return 0, fmt.Errorf("the launcher's variable %s is %.40q; want a number from %d to %d", name, text, low, high)
	}
	return n, nil
}

// Taken returns the variable, as NAME=VALUE, that keeps a child from taking this process's places.
// It names them all, since launchers nest: hydra and mpirun run under srun.
func Taken() string { return takenVariable + "=" + marks() }

func marks() string { return Mpirun.mark() + " " + Srun.mark() }

// Join takes the process's place for good. It fails the second time.
func Join() error {
	if joined.Swap(true) {
		return errJoined
	}
	return errors.Join(os.Setenv(takenVariable, marks()+" "+signsMark()), os.Unsetenv(pmi.marker))
}

// Launched reports whether a launcher started this process as a rank, even one that it cannot join.
func Launched() bool {
	_, _, byPMI := PMI()
	_, byMpirun := Mpirun.Read()
	_, bySrun := Srun.Read()
	_, hasSiblings := OneOfSeveral()
	return hasSiblings || slices.ContainsFunc([]error{byPMI, byMpirun, bySrun}, func(err error) bool {
		return !errors.Is(err, framework.ErrUnavailable)
	})
}

// Rank returns the number that a launcher gave this process, or -1.
func Rank() int {
	if place, _, err := PMI(); err == nil {
		return place.Rank
	}
	for _, launcher := range []Variables{Mpirun, Srun} {
		if place, err := launcher.Read(); err == nil {
			return place.Rank
		}
	}
	return -1
}
