package launch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/rte/launch/internal/lines"
	"github.com/mca/mca/components/rte/launch/internal/server"
)

const (
	// timeToFail lets the peers of a failed rank notice, and say so in their own words.
	timeToFail      = 3 * time.Second
	timeToTerminate = time.Second
)

// A failure is why a job ended badly.
type failure struct {
	error
	status int
}

func (f failure) ExitCode() int { return f.status }
func (f failure) Unwrap() error { return f.error }

type supervisor struct {
	cpus    []unix.CPUSet // by rank; nil if the ranks are not bound
	job     Job
	pmi     *server.Server
	output  *lines.Forwarder
	ranks   []*rank
	running map[*rank]bool
	waiters sync.WaitGroup
	exits   chan exit
	faults  chan error

	first error
	// terminate and kill fire when the ranks' time is up. They are nil until the job is ending.
	terminate, kill <-chan time.Time
	interrupted     bool
}

type exit struct {
	rank *rank
	err  error
}

func run(ctx context.Context, job Job) error {
	// The kernel sends Pdeathsig when the thread that forked ends, so no other goroutine may have it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	signals := make(chan os.Signal, 16)
	for _, sig := range []os.Signal{
		syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGTSTP, syscall.SIGCONT,
	} {
		if !signal.Ignored(sig) { // as under nohup
			signal.Notify(signals, sig)
		}
	}
	// Unless it is caught, a closed stdout kills this process before it can report.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)

	s := &supervisor{
		job: job, output: lines.NewForwarder(job.Stdout, job.Stderr), running: map[*rank]bool{},
		exits: make(chan exit, job.Ranks), faults: make(chan error, job.Ranks),
	}
	if !job.Unbound {
		s.cpus = cpuShares(job.Ranks)
	}
	s.pmi = server.New(job.Ranks, func(status int, why error) { s.faults <- failure{why, status} })
	s.startRanks()
	s.supervise(ctx, signals)
	signal.Stop(signals)
	s.waiters.Wait()
	killGroups(s.ranks)
	s.pmi.Close()
	outputError := s.output.Finish()
	select {
	case fault := <-s.faults:
		s.fail(fault)
	default:
	}
	return cmp.Or(s.first, outputError)
}

func (s *supervisor) startRanks() {
	for number := range s.job.Ranks {
		r, err := s.start(number)
		if err != nil {
			s.fail(startFailure(number, err))
			s.terminate = time.After(0)
			return
		}
		s.ranks, s.running[r] = append(s.ranks, r), true
		s.waiters.Go(func() { s.exits <- exit{r, r.wait()} })
	}
}

func (s *supervisor) supervise(ctx context.Context, signals <-chan os.Signal) {
	for done := ctx.Done(); len(s.running) > 0; {
		select {
		case e := <-s.exits:
			delete(s.running, e.rank)
			// A fault is reported before the rank can end of it, and says more.
			if len(s.faults) > 0 {
				s.fail(<-s.faults)
			}
			if e.err != nil {
				s.fail(e.err)
			}
			s.pmi.Ended(e.rank.number)
		case fault := <-s.faults:
			s.fail(fault)
		case sig := <-signals:
			s.forward(sig.(syscall.Signal))
		case <-done:
			s.fail(fmt.Errorf("the job was stopped: %w", context.Cause(ctx)))
			done, s.terminate = nil, time.After(0)
		case <-s.terminate:
			s.signal(syscall.SIGTERM)
			if s.kill == nil {
				s.kill = time.After(timeToTerminate)
			}
		case <-s.kill:
			s.signal(syscall.SIGKILL)
		}
	}
}

func (s *supervisor) fail(err error) {
	if s.first == nil {
		s.first = err
	}
	s.beginEnding()
}

func (s *supervisor) beginEnding() {
	if s.terminate == nil {
		s.terminate = time.After(timeToFail)
	}
}

func (s *supervisor) forward(sig syscall.Signal) {
	switch sig {
	case syscall.SIGTSTP:
		// The kernel drops SIGTSTP for a group whose parent is in another session.
		s.signal(syscall.SIGSTOP)
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // a process may always signal itself
		return
	case syscall.SIGINT, syscall.SIGTERM:
		if s.interrupted {
			s.beginEnding()
		}
		s.interrupted = true
	}
	s.signal(sig)
}

func (s *supervisor) signal(sig syscall.Signal) {
	for r := range s.running {
		_ = r.signal(sig) // it may have ended this moment
	}
}
