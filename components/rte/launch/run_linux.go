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

	"github.com/mca/mca/components/internal/control"
	"github.com/mca/mca/components/internal/profile"
	"github.com/mca/mca/components/rte"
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

	messages chan message
	inquiry  inquiry
	survey   survey
	survival survival
	profiles [][]profile.CallStats

	// first is the job's failure, unless that is a rank's exit, which the inquiry explains.
	first error
	// terminate fires when the ranks are due to get SIGTERM. It is nil until the job has failed.
	terminate <-chan time.Time
	kill      deadline
	// stopping says that the ranks' grace has begun, and forced that the launcher has signaled them unasked.
	stopping, forced bool
	interrupted      bool
}

// A message has come from a rank's control socket.
type message struct {
	rank int
	control.Message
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

	job.Grace = cmp.Or(job.Grace, rte.DefaultGrace)
	s := &supervisor{
		job: job, output: lines.NewForwarder(job.Stdout, job.Stderr), running: map[*rank]bool{},
		exits: make(chan exit, job.Ranks), faults: make(chan error, job.Ranks), messages: make(chan message),
		inquiry: inquiry{ranks: make([]account, job.Ranks)}, profiles: make([][]profile.CallStats, job.Ranks),
		survival: newSurvival(),
		kill:     deadline{stall: max(job.Grace, timeToTerminate)},
	}
	if job.Timeout > 0 {
		s.survey.begins = time.After(job.Timeout)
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
	s.settleLosses()
	if job.Profile && outputError == nil {
		outputError = writeProfiles(s.output.Stderr(), s.profiles)
	}
	select {
	case fault := <-s.faults:
		s.fail(fault)
	default:
	}
	return cmp.Or(s.firstCause(), outputError)
}

func (s *supervisor) firstCause() error {
	if s.first != nil || len(s.inquiry.failed) == 0 {
		return s.first
	}
	for _, r := range s.ranks {
		if missing, found := s.pmi.Missed(r.number); found {
			s.inquiry.failedBecauseOf(r.number, missing)
		}
	}
	return s.inquiry.firstCause()
}

// hear acts on what a rank says.
func (s *supervisor) hear(m message) {
	s.inquiry.hear(m.rank, m.Message)
	s.survival.hear(m.rank, m.Message)
	s.kill.hear(m.rank, m.Message)
	if m.Kind == control.Profile {
		s.profiles[m.rank] = m.Calls
	}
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
		s.waiters.Go(func() { s.follow(r) })
	}
}

// follow passes on all that a rank says, and then its exit, whose meaning may depend on that.
func (s *supervisor) follow(r *rank) {
	defer r.control.Close()
	var listener sync.WaitGroup
	listener.Go(func() { r.control.Receive(func(m control.Message) { s.messages <- message{r.number, m} }) })
	err := r.wait()
	r.control.Finish()
	listener.Wait()
	s.exits <- exit{r, err}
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
				s.exitedBadly(e)
			}
			s.pmi.Ended(e.rank.number)
		case fault := <-s.faults:
			s.fail(fault)
		case m := <-s.messages:
			s.hear(m)
			s.hearAnswer(m)
		case <-s.survey.begins:
			s.beginSurvey()
		case <-s.survey.ends:
			s.endSurvey()
		case sig := <-signals:
			s.forward(sig.(syscall.Signal))
		case <-done:
			done = nil
			s.stop(syscall.SIGTERM)
			s.fail(fmt.Errorf("the job was stopped: %w", context.Cause(ctx)))
		case <-s.terminate:
			s.forced = true
			s.signal(syscall.SIGTERM)
			s.kill.setWithin(timeToTerminate)
		case <-s.kill.alarm:
			if s.kill.passed() {
				s.killRanks()
			}
		}
	}
}

func (s *supervisor) exitedBadly(e exit) {
	if s.survival.enabled && !s.stopping && s.terminate == nil {
		s.letOthersGoOn(e)
		return
	}
	// A rank that the launcher has ended is not to blame, unless no other is.
	if !s.forced || len(s.inquiry.failed) == 0 {
		s.inquiry.exitedBadly(e.rank.number, e.err)
	}
	if !s.stopping {
		s.beginEnding()
	}
}

func (s *supervisor) fail(err error) {
	if s.first == nil && len(s.inquiry.failed) == 0 {
		s.first = err
	}
	if !s.stopping {
		s.beginEnding()
	}
}

// stop begins the grace. It signals only once, since a signal often ends the caller's context as well.
func (s *supervisor) stop(sig syscall.Signal) {
	if !s.stopping {
		s.stopping = true
		s.signal(sig)
		s.kill.setWithin(s.job.Grace)
	}
}

func (s *supervisor) killRanks() {
	if !s.forced {
		err := fmt.Errorf("the ranks were killed, as they did not end within their grace of %s (%s)", s.job.Grace, rte.Grace.Name())
		s.fail(failure{err, 128 + int(syscall.SIGKILL)})
	}
	s.forced = true
	s.signal(syscall.SIGKILL)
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
		if !s.interrupted {
			s.interrupted = true
			s.stop(sig)
			return
		}
		s.beginEnding()
	}
	s.signal(sig)
}

func (s *supervisor) signal(sig syscall.Signal) {
	for r := range s.running {
		_ = r.signal(sig) // it may have ended this moment
	}
}
