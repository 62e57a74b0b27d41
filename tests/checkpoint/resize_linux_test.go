package checkpoint_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/mca/mca/components/job"
)

// resize prints the start of every saved state, and saves its own.
var resize = newRole(func(r rank) {
	found, err := r.ReadCheckpoint(r.ctx, os.Getenv("FOLDER"), func(old job.Saved) error {
		var starts []string
		for rank := range old.Size() {
			start := make([]byte, 2)
			must(io.ReadFull(must(old.Open(rank)), start))
			starts = append(starts, string(start))
		}
		_, err := old.Open(old.Size())
		r.expect(err != nil, "a rank past the last one opened")
		return errorOf(fmt.Println("read", starts))
	})
	fmt.Println("found", found, "tied", errors.Is(err, job.ErrTiedToRanks), err)
	if err == nil {
		r.must(r.obey(r.open(), "save:z"))
	}
})

func (s site) withRanks(ranks int) site {
	s.ranks = ranks
	return s
}

func TestAJobResumesOnAnotherNumberOfRanks(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	s.run(resize).all("found false tied false <nil>")
	s.do("save:a")
	three := s.withRanks(3)
	three.do("restore").all("job of size 4, and this job has size 3; only ReadCheckpoint")
	three.run(resize).all(`read \[a0 a1 a2 a3\]`).all("found true")
	three.do("restore").all(`state "z"`)

	// Damage is found in a file that has no rank of its number, and Restore never falls back to another size.
	s.check(os.Truncate(s.path(3, "rank-2"), 30))
	three.do("restore").all("job of size 4, and this job has size 3")
	s.withRanks(1).run(resize).has(1, "falling back").all(`read \[a0 a1 a2 a3\]`)
	s.withRanks(5).run(resize, "crcp_base_keep=1").all(`read \[z0\]`)
	s.holds(5)
}

var withArray = newRole(func(r rank) {
	must(job.Alloc[int64](r.ctx, r.Job, 2))
	r.must(r.open().Save(r.ctx, noState))
})

func TestMessagesAndArraysTieACheckpointToItsRanks(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"version1", "version2"} {
		s := newSite(t, 3)
		s.check(os.CopyFS(s.folder, os.DirFS("testdata/"+version)))
		s.run(resize, "crcp_base_program=sample").all(`tied true .* holds messages in transit \(4\)`).has(0, `read \[`)
	}
	s := newSite(t, 2)
	s.run(withArray)
	s.withRanks(1).run(resize).all(`tied true .* holds arrays \(1\)`)
	s.holds(1)
}

func TestVersion1IsReadOnAnotherNumberOfRanks(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	s.check(os.MkdirAll(s.path(1, ""), 0o700))
	sum := func(text string) uint32 { return crc32.Checksum([]byte(text), crc32.MakeTable(crc32.Castagnoli)) }
	var sums []map[string]uint32
	for rank := range 2 {
		content := fmt.Sprintf("mca checkpoint rank 1\n%sv%d", strings.Repeat("\x00", 8), rank)
		s.check(os.WriteFile(s.path(1, fmt.Sprint("rank-", rank)), []byte(content), 0o600))
		sums = append(sums, map[string]uint32{"size": uint32(len(content)), "crc32c": sum(content)})
	}
	manifest := fmt.Sprintf("mca checkpoint manifest 1\n{\"ranks\":%s}\n", must(json.Marshal(sums)))
	s.check(os.WriteFile(s.path(1, "manifest"), fmt.Appendf(nil, "%scrc32c %08x\n", manifest, sum(manifest)), 0o600))
	s.run(resize).all(`read \[v0 v1\]`)
	s.holds(1, 2)
}
