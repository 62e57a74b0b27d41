package parallel_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/job"
)

// promised is the time in which a death must take effect.
const promised = 2 * time.Second

// announce tells the test the ranks' processes, once all have joined.
func (r rank) announce() {
	const tag = 9
	pids := r.pids()
	// Only rank 0 waits: after a barrier, another might still be in it when the test strikes.
	if r.Rank() != 0 {
		r.send(0, tag, nil)
		return
	}
	for other := 1; other < r.Size(); other++ {
		r.receive(other, tag, nil)
	}
	fmt.Println("pids", strings.Trim(fmt.Sprint(pids), "[]"))
}

// ranks returns a descriptor for each rank that has announced itself, which outlasts its number.
func (p *process) ranks() (pidfds []int) {
	for field := range strings.FieldsSeq(p.await("pids ")) {
		pid, err := strconv.Atoi(field)
		must(p.t, err)
		fd, err := unix.PidfdOpen(pid, 0)
		must(p.t, err)
		p.t.Cleanup(func() {
			_ = unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0) // it has ended, unless the test failed
			unix.Close(fd)
		})
		pidfds = append(pidfds, fd)
	}
	return pidfds
}

func wantEndedBy(t *testing.T, limit time.Time, pidfds []int) {
	t.Helper()
	for number, fd := range pidfds {
		n, err := 0, error(unix.EINTR)
		for errors.Is(err, unix.EINTR) {
			n, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(max(0, time.Until(limit).Milliseconds())))
		}
		if n != 1 {
			t.Errorf("rank %d stays behind (%v)", number, err)
		}
	}
}

func TestKilledRankIsNamed(t *testing.T) {
	each(t, map[string]string{"sm": "btl=self,sm", "tcp": "btl=self,tcp", "both": ""}, func(t *testing.T, _, settings string) {
		const victim = 2
		j := start(t, plan{ranks: 4, settings: settings}, func(r rank) {
			pending := []*job.Request{
				r.startRecv(victim, 1, nil), r.startRecv(job.AnySource, 1, nil), r.startRecv(0, 1, nil),
				r.startSend(victim, 2, noise(0, mib), job.Standard),
			}
			r.announce()
			for _, request := range pending {
				_, err := request.Wait(r.ctx)
				r.wantLost(err, victim)
			}
			r.wantLost(r.Send(r.ctx, 0, 0, nil), victim)
			r.wantLost(r.Barrier(r.ctx), victim)
		})
		ranks := j.ranks()
		limit := time.Now().Add(promised)
		must(t, unix.PidfdSendSignal(ranks[victim], unix.SIGKILL, nil, 0))
		wantEndedBy(t, limit, ranks)
		j.wantFailure()
		j.wantTimes(3, "the rank failed: rank 2 was lost")
		j.wantNoFiles()
	})
}

func TestRankKilledInTheMiddleOfMessages(t *testing.T) {
	each(t, map[string]string{"sm": "", "sm-copying": "btl_sm_single_copy_mechanism=none", "tcp": "btl=self,tcp"}, func(t *testing.T, _, settings string) {
		j := start(t, plan{ranks: 3, settings: settings}, func(r rank) {
			buf := make([]byte, 2*mib)
			for i := 0; ; i++ {
				if r.Rank() == 1 && i == 5 {
					time.AfterFunc(time.Millisecond, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) })
				}
				if _, err := r.SendRecv(r.ctx, r.next(), 0, noise(i, len(buf)), r.previous(), 0, buf); err != nil {
					r.wantLost(err, 1)
					return
				}
				r.expect(bytes.Equal(buf, noise(i, len(buf))), "message %d is wrong", i)
			}
		})
		j.wantFailure()
		j.wantTimes(2, "the rank failed: rank 1 was lost")
	})
}

// wantNoFiles checks the job's working folder, which is also its TMPDIR.
func (p *process) wantNoFiles() {
	p.t.Helper()
	entries, err := os.ReadDir(p.Dir)
	must(p.t, err)
	for _, entry := range entries {
		// Open MPI's mpirun keeps a folder of its own.
		if entry.Name() != settingsFile && !strings.HasPrefix(entry.Name(), "ompi.") {
			p.t.Errorf("%s stays behind", entry.Name())
		}
	}
}

func TestRanksEndWithAKilledLauncher(t *testing.T) {
	each(t, map[string]launcher{"ours": ours, "hydra": hydra, "mpirun": mpirun}, func(t *testing.T, _ string, under launcher) {
		j := start(t, plan{ranks: 3, under: under}, func(r rank) {
			r.wantNothingNamed()
			r.announce()
			_, err := r.Recv(r.ctx, job.AnySource, 0, nil)
			r.must(err)
		})
		ranks := j.ranks()
		limit := time.Now().Add(promised)
		must(t, j.Process.Kill())
		wantEndedBy(t, limit, ranks)
		j.wantNoFiles()
	})
}

// wantNothingNamed checks that no shared memory or socket of this rank has a name in a file system.
// That is why none can stay behind, however the rank ends.
func (r rank) wantNothingNamed() {
	maps, err := os.ReadFile("/proc/self/maps")
	r.must(err)
	segments := 0
	for line := range strings.Lines(string(maps)) {
		if strings.Fields(line)[1] == "rw-s" {
			r.expect(strings.Contains(line, "/memfd:"), "shared memory has a name: %s", line)
			segments++
		}
	}
	// There is one for each link, and for a moment another where two ranks dialed each other.
	r.expect(segments >= r.Size()-1, "%d segments are mapped", segments)
	for _, fd := range descriptors(r.t) {
		address, _ := unix.Getsockname(fd)
		local, ok := address.(*unix.SockaddrUnix)
		r.expect(!ok || local.Name == "" || local.Name[0] == '@', "a socket has a name: %+v", local)
		path := fmt.Sprint("/proc/self/fd/", fd)
		if target, _ := os.Readlink(path); strings.HasPrefix(target, "/memfd:") {
			info, err := os.Stat(path)
			r.must(err)
			r.expect(info.Mode().Perm() == 0o600, "shared memory has the mode %v", info.Mode())
		}
	}
}

// stopLastRank has the last rank stop itself, and returns to the others once it has.
func (r rank) stopLastRank(pids []int64) (resume func()) {
	pid := int(pids[r.Size()-1])
	if r.receiver() {
		r.must(syscall.Kill(pid, syscall.SIGSTOP))
		return func() {}
	}
	r.until("the peer has stopped", func() bool {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
		return !slices.ContainsFunc(threads, func(thread string) bool {
			stat, _ := os.ReadFile(thread)
			return !bytes.Contains(stat, []byte(") T "))
		})
	})
	return func() { r.must(syscall.Kill(pid, syscall.SIGCONT)) }
}

// Each case takes the five seconds for which a silent peer is waited for, so they run all at once.
func TestStoppedPeerIsGivenUp(t *testing.T) {
	t.Parallel()
	const patience = 500 * time.Millisecond
	var all sync.WaitGroup
	defer all.Wait()
	try := func(name, settings string, body func(r rank, pids []int64)) {
		all.Go(func() {
			t.Run(name, func(t *testing.T) {
				j := start(t, plan{ranks: 2, settings: settings}, func(r rank) {
					body(r, r.pids())
					fmt.Println("as expected")
				})
				j.wantFailure()
				j.wantTimes(2, "^as expected$")
			})
		})
	}
	try("by-SendRecv", "btl=self,tcp", func(r rank, pids []int64) {
		if r.Rank() == 1 {
			sending := r.startSend(0, 0, noise(0, mib), job.Standard)
			r.stopLastRank(pids)
			_, _ = sending.Wait(r.ctx) // whether the data leaves before the news comes is open
			return
		}
		defer r.stopLastRank(pids)()
		_, err := r.Probe(r.ctx, 1, 0)
		r.must(err)
		ctx, cancel := context.WithTimeout(r.ctx, patience)
		defer cancel()
		_, err = r.SendRecv(ctx, 1, 0, nil, 1, 0, make([]byte, mib))
		r.wantLost(err, 1)
	})
	try("and-never-reads-a-reused-buffer", "", func(r rank, pids []int64) {
		buf := bytes.Clone(noise(r.Rank(), 8*kib))
		if r.Rank() == 1 {
			receiving := r.startRecv(0, 0, buf)
			r.stopLastRank(pids)
			_, err := receiving.Wait(r.ctx)
			r.expect(err != nil, "a message was received after its send had failed")
			return
		}
		resume := r.stopLastRank(pids)
		ctx, cancel := context.WithTimeout(r.ctx, patience)
		defer cancel()
		r.wantLost(r.Send(ctx, 1, 0, buf), 1)
		clear(buf)
		peer, err := unix.PidfdOpen(int(pids[1]), 0)
		r.must(err)
		resume()
		wantEndedBy(r.t, time.Now().Add(hang), []int{peer})
	})
}
