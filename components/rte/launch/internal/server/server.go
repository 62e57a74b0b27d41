// Package server is the launcher's side of PMI-1.
package server

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mca/mca/components/rte/internal/wire"
)

const (
	longestName, longestKey, longestValue = 256, 64, 1024
	// mostKeys, for each rank of a job, bounds what the launcher keeps.
	mostKeys = 1 << 14
)

// A Server serves one job. Its methods are safe for concurrent use, and only Close blocks.
type Server struct {
	fault    func(status int, why error)
	handlers sync.WaitGroup

	mu      sync.Mutex
	changed sync.Cond
	conns   []io.Closer
	ranks   []progress
	values  map[address]string
	// waiting counts the ranks in the barrier, and passed the barriers that are complete.
	waiting, passed int
	closed          bool
	// missing holds, for each program in turn, the rank whose end makes its barriers fail.
	missing map[int]int
}

type progress struct {
	// programs counts the rank's finalizes: a wrapper script may run several programs in turn.
	programs int
	ended    bool
	missed   *int
}

type address struct{ space, key string }

// New returns a server for size ranks. It calls fault, at most once for each, when one aborts the
// job or breaks the protocol.
func New(size int, fault func(status int, why error)) *Server {
	s := &Server{fault: fault, ranks: make([]progress, size), values: map[address]string{}, missing: map[int]int{}}
	s.changed.L = &s.mu
	return s
}

// Serve answers a rank's requests on conn, which the server will close.
func (s *Server) Serve(rank int, conn io.ReadWriteCloser) {
	s.update(func() { s.conns = append(s.conns, conn) })
	s.handlers.Go(func() {
		defer conn.Close()
		defer s.Ended(rank)
		s.serve(rank, conn)
	})
}

// Ended fails the barriers that rank has not passed.
func (s *Server) Ended(rank int) { s.update(func() { s.ranks[rank].ended = true }) }

// Close hangs up on the ranks, and waits for the server's goroutines.
func (s *Server) Close() {
	s.update(func() {
		s.closed = true
		for _, conn := range s.conns {
			conn.Close()
		}
	})
	s.handlers.Wait()
}

func (s *Server) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Broadcast()
}

func (s *Server) serve(rank int, conn io.ReadWriter) {
	for decoder := wire.NewDecoder(conn); ; {
		request, err := decoder.Next()
		if errors.Is(err, wire.ErrMalformed) {
			s.fault(1, fmt.Errorf("rank %d sent a %w", rank, err))
		}
		if err != nil {
			return
		}
		if request["cmd"] == "abort" {
			status, _ := strconv.Atoi(request["exitcode"])
			status = max(status&0xff, 1)
			s.fault(status, fmt.Errorf("rank %d aborted the job with status %d", rank, status))
			return
		}
		reply, known := s.answer(rank, request)
		if !known {
			s.fault(1, fmt.Errorf("rank %d sent the PMI request %.40q, which is not supported", rank, request["cmd"]))
			return
		}
		if _, err := io.WriteString(conn, "cmd="+reply+"\n"); err != nil {
			return
		}
	}
}

func (s *Server) answer(rank int, request wire.Message) (reply string, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	me, at := &s.ranks[rank], address{request["kvsname"], request["key"]}
	switch request["cmd"] {
	case "init":
		if request["pmi_version"] != "1" {
			return "response_to_init pmi_version=1 pmi_subversion=1" + refusal("only version 1 is served"), true
		}
		return "response_to_init pmi_version=1 pmi_subversion=1 rc=0", true
	case "get_maxes":
		return fmt.Sprintf("maxes kvsname_max=%d keylen_max=%d vallen_max=%d rc=0", longestName, longestKey, longestValue), true
	case "get_my_kvsname":
		return fmt.Sprintf("my_kvsname kvsname=mca-%d-%d rc=0", os.Getpid(), me.programs), true
	case "get_appnum":
		return "appnum appnum=0 rc=0", true
	case "get_universe_size":
		return fmt.Sprintf("universe_size size=%d rc=0", len(s.ranks)), true
	case "put":
		return "put_result" + s.put(at, request["value"]), true
	case "get":
		if at.key == "PMI_process_mapping" {
			// One block: from node 0, one node, with all the ranks.
			return fmt.Sprintf("get_result rc=0 value=(vector,(0,1,%d))", len(s.ranks)), true
		}
		if value, ok := s.values[at]; ok {
			return "get_result rc=0 value=" + value, true
		}
		return "get_result" + refusal("no such key"), true
	case "barrier_in":
		return "barrier_out" + s.barrier(me), true
	case "finalize":
		me.programs++
		s.changed.Broadcast()
		return "finalize_ack rc=0", true
	}
	return "", false
}

func (s *Server) put(at address, value string) string {
	if len(at.space) >= longestName || len(at.key) >= longestKey || len(value) >= longestValue {
		return refusal("the name, key or value is too long")
	}
	if limit := mostKeys * len(s.ranks); len(s.values) >= limit {
		return refusal(fmt.Sprintf("this job may put %d keys", limit))
	}
	// The clones let go of the rest of the line.
	s.values[address{strings.Clone(at.space), strings.Clone(at.key)}] = strings.Clone(value)
	return " rc=0"
}

func (s *Server) barrier(me *progress) string {
	mine := s.passed
	s.waiting++
	for s.passed == mine {
		if why := s.cannotComplete(me); why != "" {
			s.waiting--
			return refusal(why)
		}
		if s.waiting == len(s.ranks) {
			s.waiting, s.passed = 0, mine+1
			s.changed.Broadcast()
		} else {
			s.changed.Wait()
		}
	}
	return " rc=0"
}

// cannotComplete says why a barrier cannot complete, and goes on saying the same: the ranks that fail
// of it end too, but are not to blame.
func (s *Server) cannotComplete(me *progress) string {
	if s.closed {
		return "the job is over"
	}
	rank, known := s.missing[me.programs]
	if !known {
		rank = slices.IndexFunc(s.ranks, func(other progress) bool { return other.ended || other.programs > me.programs })
	}
	if rank < 0 {
		return ""
	}
	s.missing[me.programs], me.missed = rank, &rank
	return fmt.Sprintf("rank %d ended before the job had started", rank)
}

// Missed returns the rank whose end made a barrier of this one fail.
func (s *Server) Missed(rank int) (missing int, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if missed := s.ranks[rank].missed; missed != nil {
		return *missed, true
	}
	return 0, false
}

// refusal ends a reply. A value can hold no blank.
func refusal(why string) string { return " rc=-1 msg=" + strings.ReplaceAll(why, " ", "_") }
