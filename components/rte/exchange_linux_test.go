package rte_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// A step stands in for srun.
type step struct {
	t          *testing.T
	id, folder string
	size       int
}

func (s step) rank(rank int, role string, env ...string) *process {
	return start(s.t, append(env,
		"SLURM_JOB_ID="+s.id, "SLURM_STEP_ID=0", fmt.Sprint("SLURM_NTASKS=", s.size), fmt.Sprint("SLURM_PROCID=", rank),
		"OMPI_MCA_rte_base_meeting_folder="+s.folder,
	), self, role)
}

func (s step) all(role string, env ...string) []*process {
	ranks := make([]*process, s.size)
	for rank := s.size - 1; rank >= 0; rank-- {
		ranks[rank] = s.rank(rank, role, env...)
	}
	return ranks
}

func (s step) wantSuccess() {
	for rank, p := range s.all("rank") {
		p.wantSuccess(ranksOf(s.size)[rank])
	}
}

func (s step) await(pattern string) string {
	for limit := time.Now().Add(hang); time.Now().Before(limit); time.Sleep(2 * time.Millisecond) {
		if found, _ := filepath.Glob(filepath.Join(s.folder, pattern)); len(found) > 0 {
			return found[0]
		}
	}
	s.t.Fatalf("no %s came", pattern)
	return ""
}

func inFolder(t *testing.T) step {
	s := step{t: t, id: rand.Text(), folder: t.TempDir(), size: 3}
	t.Cleanup(func() {
		if left, _ := os.ReadDir(s.folder); len(left) > 0 {
			t.Errorf("%v stays behind", left)
		}
	})
	return s
}

func eachExchange(t *testing.T, test func(step)) {
	t.Parallel()
	t.Run("socket", func(t *testing.T) { test(step{t: t, id: rand.Text(), size: 3}) })
	t.Run("folder", func(t *testing.T) { test(inFolder(t)) })
}

func TestSrunRanksExchange(t *testing.T) { eachExchange(t, step.wantSuccess) }

func TestKilledJobLeavesNothing(t *testing.T) {
	eachExchange(t, func(s step) {
		ranks := s.all("linger")
		ranks[2].pid()
		for _, p := range ranks {
			must(s.t, p.Process.Kill())
		}
	})
}

func TestAbsentRankIsNamed(t *testing.T) {
	eachExchange(t, func(s step) {
		const soon = "OMPI_MCA_rte_base_meeting_timeout=100ms"
		s.rank(1, "rank", soon).wantFailure(1, "rank 0 did not come within 100ms (rte_base_meeting_timeout)")
		s.rank(0, "rank", soon).wantFailure(1, "rank 1, rank 2 did not come")
		other := s.rank(2, "rank")
		s.rank(0, "rank", "OMPI_MCA_rte_base_meeting_timeout=2s").wantFailure(1, "rank 1 did not come")
		other.wantFailure(1, "rank 1 did not come")
	})
}

func TestRankThatLeavesTheSocketIsNamed(t *testing.T) {
	ranks := step{t: t, id: rand.Text(), size: 3}.all("rank-1-leaves")
	ranks[0].wantFailure(1, "rank 1 ended")
	ranks[2].wantFailure(1, "rank 1 ended")
}

func TestStaleFilesDoNoHarm(t *testing.T) {
	t.Parallel()
	s := inFolder(t)
	killed := []*process{s.rank(0, "rank"), s.rank(1, "rank")}
	dir := filepath.Dir(s.await("*/1"))
	for _, p := range killed {
		must(t, p.Process.Kill())
		p.wantFailure(-1)
	}
	must(t, os.WriteFile(filepath.Join(dir, "result"), []byte(`{"Failure":"old","Nonces":["","a","b"]}`), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "2"), []byte(`{"Rank":`), 0o600))
	s.wantSuccess()
}

func TestSecretExposesAChangedFile(t *testing.T) {
	t.Parallel()
	const secret = "OMPI_MCA_rte_base_meeting_secret=shared"
	s := inFolder(t)
	second := s.rank(1, "rank", secret)
	first := s.rank(0, "rank", secret)
	// Rank 2 is played by someone who can write in the folder, and passes rank 1's value off as its own.
	path := s.await("*/1")
	data, err := os.ReadFile(path)
	must(t, err)
	forged := filepath.Join(filepath.Dir(path), "2")
	must(t, os.WriteFile(forged, bytes.Replace(data, []byte(`"Rank":1`), []byte(`"Rank":2`), 1), 0o600))
	s.await("*/result")
	must(t, os.Remove(forged))
	first.wantFailure(1, "rank 2 has another rte_base_meeting_secret")
	second.wantFailure(1, "rank 2 has another rte_base_meeting_secret")
}

func TestFolderMustBePrivate(t *testing.T) {
	t.Parallel()
	s := inFolder(t)
	first := s.rank(0, "rank")
	dir := filepath.Dir(s.await("*/round"))
	must(t, first.Process.Kill())
	first.wantFailure(-1)
	refused := func() {
		t.Helper()
		s.rank(0, "rank").wantFailure(1, "is in the way")
		s.rank(1, "rank").wantFailure(1, "is in the way")
	}
	must(t, os.Chmod(dir, 0o770))
	refused()
	must(t, os.Chmod(dir, 0o700))
	if os.Geteuid() == 0 {
		must(t, os.Chown(dir, 65534, -1))
		refused()
		must(t, os.Chown(dir, 0, -1))
	}
	elsewhere := filepath.Join(t.TempDir(), "moved")
	must(t, os.Rename(dir, elsewhere))
	must(t, os.Symlink(elsewhere, dir))
	refused()
	if files, _ := os.ReadDir(elsewhere); len(files) != 1 {
		t.Errorf("the link's target now holds %v", files)
	}
	must(t, os.Remove(dir))
}
