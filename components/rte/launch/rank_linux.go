package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/internal/control"
	"github.com/mca/mca/components/rte/internal/identity"
)

// A rank is one process, and the group that it leads.
type rank struct {
	number  int
	cmd     *exec.Cmd
	control *control.Conn
	// killReader and killWriter are the ends of a pipe, and the rank inherits the first. When the second is
	// written to or closed, as by this process's death, the kernel kills the group. That reaches
	// the children of a wrapper script, which Pdeathsig does not.
	killReader, killWriter *os.File
}

func (s *supervisor) start(number int) (_ *rank, err error) {
	cmd := exec.Command(s.job.Program, s.job.Args...)
	cmd.Env = s.job.Env
	// With more ranks than CPUs, a rank's spare threads only get in the way of the other ranks: messages took 1.6 times
	// as long. A later entry wins, so the user's own value stays.
	if !s.job.Unbound && s.job.Ranks > runtime.NumCPU() {
		cmd.Env = append([]string{"GOMAXPROCS=1"}, cmd.Environ()...)
	}
	cmd.Env = append(cmd.Environ(), identity.Taken(), "PMI_FD=3", "PMI_RANK="+strconv.Itoa(number), "PMI_SIZE="+strconv.Itoa(s.job.Ranks))
	cmd.Env = append(cmd.Env, control.SocketVariable+"=5")
	if s.job.Profile {
		cmd.Env = append(cmd.Env, control.ProfileVariable+"=1")
	}
	// In a mere group of its own, rank 0 would be stopped for reading the terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	if number == 0 && s.job.Stdin != nil {
		cmd.Stdin = s.job.Stdin
	}
	var tag string
	if s.job.TagOutput {
		tag = fmt.Sprintf("[%d] ", number)
	}
	stdout, stderr, err := s.output.Pipes(tag)
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	defer stderr.Close()
	pmiServer, pmiClient, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer pmiClient.Close()
	s.pmi.Serve(number, pmiServer)
	controlServer, controlClient, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer controlClient.Close()
	r := &rank{number: number, cmd: cmd}
	r.control, err = control.Open(controlServer)
	if err != nil {
		return nil, err
	}
	r.killReader, r.killWriter, err = os.Pipe()
	defer func() {
		if err != nil {
			r.closePipe()
			r.control.Close()
		}
	}()
	if err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = stdout, stderr, []*os.File{pmiClient, r.killReader, controlClient}
	if s.cpus == nil {
		err = cmd.Start()
	} else {
		err = startOn(cmd, &s.cpus[number])
	}
	if err != nil {
		return nil, err
	}
	if err := r.arm(); err != nil {
		return nil, errors.Join(err, r.signal(syscall.SIGKILL), r.wait())
	}
	return r, nil
}

func socketPair() (ours, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	// Close interrupts a Read only on a descriptor that does not block.
	if err := unix.SetNonblock(pair[0], true); err != nil {
		return nil, nil, errors.Join(err, unix.Close(pair[0]), unix.Close(pair[1]))
	}
	return os.NewFile(uintptr(pair[0]), "socket"), os.NewFile(uintptr(pair[1]), "socket"), nil
}

func (r *rank) arm() error {
	for _, step := range [][2]int{{unix.F_SETOWN, -r.cmd.Process.Pid}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
		if _, err := unix.FcntlInt(r.killReader.Fd(), step[0], step[1]); err != nil {
			return os.NewSyscallError("fcntl", err)
		}
	}
	return nil
}

func (r *rank) closePipe() {
	r.killWriter.Close()
	r.killReader.Close()
}

func (r *rank) signal(sig syscall.Signal) error { return syscall.Kill(-r.cmd.Process.Pid, sig) }

func (r *rank) wait() error {
	err := r.cmd.Wait()
	if err == nil {
		return nil
	}
	if r.cmd.ProcessState == nil {
		return fmt.Errorf("waiting for rank %d: %w", r.number, err)
	}
	status := r.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if sig := status.Signal(); status.Signaled() {
		return failure{fmt.Errorf("rank %d was killed by signal %d (%s)", r.number, int(sig), sig), 128 + int(sig)}
	}
	return failure{fmt.Errorf("rank %d exited with status %d", r.number, status.ExitStatus()), status.ExitStatus()}
}

// wasKilled reports whether a signal ended a rank that has been waited for.
func (r *rank) wasKilled() bool { return r.cmd.ProcessState != nil && !r.cmd.ProcessState.Exited() }

func startFailure(number int, err error) error {
	status := 126
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		status = 127
	}
	// mpirun also looks in the working folder.
	if lookup, ok := errors.AsType[*exec.Error](err); ok && errors.Is(err, exec.ErrNotFound) {
		if _, notHere := exec.LookPath("./" + lookup.Name); notHere == nil {
			err = fmt.Errorf("%w; for the one in this folder, write ./%s", err, lookup.Name)
		}
	}
	return failure{fmt.Errorf("cannot start rank %d: %w", number, err), status}
}

// killGroups kills what the ended ranks left in their groups. It goes through the pipe, which unlike the
// number of a group that has emptied cannot come to mean another.
func killGroups(ranks []*rank) {
	for _, r := range ranks {
		_, _ = r.killWriter.Write([]byte{0}) // the pipe is empty, and both ends are open
		r.closePipe()
	}
	// They are not our children, so there is no event to wait on, and nobody may ever reap them.
	limit := time.Now().Add(timeToTerminate)
	for _, r := range ranks {
		for r.signal(0) == nil && time.Now().Before(limit) {
			time.Sleep(2 * time.Millisecond)
		}
	}
}
