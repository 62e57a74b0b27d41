package job_test

import (
	"bytes"
	"context"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// only gives options that read these NAME=VALUE settings and nothing of the machine's.
func only(settings ...string) framework.Options {
	variables := []string{}
	for _, setting := range settings {
		variables = append(variables, "OMPI_MCA_"+setting)
	}
	return framework.Options{Sources: []config.Source{config.Env("OMPI_MCA_", variables)}, Logger: new(zerolog.Nop())}
}

// A rank is one rank of a test's job.
type rank struct {
	*job.Job
	t   *testing.T
	ctx context.Context
}

// bounded turns a deadlock into a failure.
func bounded(t *testing.T, ranks int) context.Context {
	if ranks > 1 && runtime.GOOS != "linux" {
		t.Skip("a job of several ranks needs Linux")
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func onRanks(t *testing.T, ranks int, body func(r rank), settings ...string) {
	t.Helper()
	err := job.RunInProcess(bounded(t, ranks), ranks, only(settings...), func(ctx context.Context, j *job.Job) error {
		body(rank{j, t, ctx})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func (r rank) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("rank %d of %d: %v", r.Rank(), r.Size(), err)
	}
}

func (r rank) expect(ok bool, format string, args ...any) {
	r.t.Helper()
	if !ok {
		r.t.Errorf("rank %d of %d: "+format, append([]any{r.Rank(), r.Size()}, args...)...)
	}
}

func (r rank) refused(err error, words string) {
	r.t.Helper()
	r.expect(err != nil && strings.Contains(err.Error(), words), "got %v, want an error with %q", err, words)
}

// gave checks the result of a receive, a probe or a wait.
func (r rank) gave(source, tag, size int) func(job.Status, error) {
	return func(got job.Status, err error) {
		r.t.Helper()
		r.must(err)
		want := job.Status{Source: source, Tag: tag, Size: size}
		r.expect(got == want, "status %+v, want %+v", got, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// pattern differs for each seed below 251 at every place.
func pattern(seed, size int) []byte {
	period := make([]byte, 251)
	for i := range period {
		period[i] = byte((seed + i) % len(period))
	}
	return bytes.Repeat(period, size/len(period)+1)[:size]
}
