// Package checkpoint_test tests checkpoints between real processes, which are copies of the test binary.
package checkpoint_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/rte/launch"
	"github.com/mca/mca/framework"
)

// A role is what the ranks of a job do, by its name.
type role string

var roles = map[role]func(rank){}

// newRole names a role by its place, which is the same in every copy of the binary.
func newRole(body func(rank)) role {
	name := role(strconv.Itoa(len(roles)))
	roles[name] = body
	return name
}

func TestMain(m *testing.M) {
	body, isRank := roles[role(os.Getenv("ROLE"))]
	if !isRank {
		m.Run()
		return
	}
	err := job.Run(context.Background(), 1, framework.Options{}, func(ctx context.Context, j *job.Job) error {
		body(rank{j, ctx})
		return nil
	}, unflagged, otherPML, otherBML)
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

type rank struct {
	*job.Job
	ctx context.Context
}

func (r rank) expect(ok bool, format string, args ...any) {
	if !ok {
		panic(fmt.Sprintf("rank %d: ", r.Rank()) + fmt.Sprintf(format, args...))
	}
}

func (r rank) must(err error) { r.expect(err == nil, "%v", err) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r rank) open() *job.Checkpoints { return must(r.OpenCheckpoints(r.ctx, os.Getenv("FOLDER"))) }

func noState(io.Writer) error     { return nil }
func ignoreState(io.Reader) error { return nil }

func (r rank) send(to, tag int, text string) { r.must(r.Send(r.ctx, to, tag, []byte(text))) }

func (r rank) receives(from, tag int, want string) {
	buf := make([]byte, len(want)+1)
	got := buf[:must(r.Recv(r.ctx, from, tag, buf)).Size]
	r.expect(string(got) == want, "received %.40q, want %.40q", got, want)
}

// nothingWaits is a collective.
func (r rank) nothingWaits() {
	r.must(r.Barrier(r.ctx))
	status, found, err := r.TryProbe(r.ctx, job.AnySource, job.AnyTag)
	r.expect(!found && err == nil, "a message is left over: %+v, %v", status, err)
}

// A site is a checkpoint folder, and the jobs that use it.
type site struct {
	testing.TB
	folder string
	ranks  int
}

func newSite(t testing.TB, ranks int) site {
	return site{t, filepath.Join(t.TempDir(), "new", "saved"), ranks}
}

// job describes a run. A lower-case NAME=VALUE is a setting, and any other a variable.
func (s site) job(role role, output io.Writer, settings ...string) launch.Job {
	env := []string{
		"ROLE=" + string(role), "FOLDER=" + s.folder, "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + s.TempDir(),
		"OMPI_MCA_mca_base_param_files=none", "OMPI_MCA_crcp=bkmrk",
	}
	for _, setting := range settings {
		if setting[0] >= 'a' {
			setting = "OMPI_MCA_" + setting
		}
		env = append(env, setting)
	}
	return launch.Job{Ranks: s.ranks, Program: must(os.Executable()), Env: env, Stdout: output, Stderr: output}
}

func (s site) bounded() context.Context {
	ctx, cancel := context.WithTimeout(s.Context(), 2*time.Minute)
	s.Cleanup(cancel)
	return ctx
}

// run returns the output of a job that must succeed.
func (s site) run(role role, settings ...string) output {
	s.Helper()
	var text bytes.Buffer
	if err := launch.Run(s.bounded(), s.job(role, &text, settings...)); err != nil {
		s.Fatalf("with %v: %v\n%s", settings, err, &text)
	}
	return output{s, text.String()}
}

type output struct {
	site site
	text string
}

func (o output) has(times int, pattern string) output {
	o.site.Helper()
	if got := len(regexp.MustCompile(pattern).FindAllString(o.text, -1)); got != times {
		o.site.Errorf("%q comes %d times, want %d, in:\n%s", pattern, got, times, o.text)
	}
	return o
}

// all wants the pattern once for each rank.
func (o output) all(pattern string) output {
	o.site.Helper()
	return o.has(o.site.ranks, pattern)
}

func (s site) path(number int, file string) string {
	return filepath.Join(s.folder, fmt.Sprintf("mca-checkpoint-%08d", number), file)
}

// holds checks that the folder has its lock, these checkpoints and nothing else.
func (s site) holds(numbers ...int) {
	s.Helper()
	var want []string
	for _, number := range numbers {
		want = append(want, s.path(number, ""))
	}
	want = append(want, filepath.Join(s.folder, "mca-checkpoint.lock"))
	if got := must(filepath.Glob(filepath.Join(s.folder, "*"))); !slices.Equal(got, want) {
		s.Errorf("the folder holds\n%s\nwant %v", strings.Join(got, "\n"), numbers)
	}
}
