package collective_test

import (
	"context"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rank is one rank of a test's job.
type rank struct {
	*job.Job
	t   *testing.T
	ctx context.Context
}

func options(settings ...string) framework.Options {
	variables := []string{}
	for _, setting := range settings {
		variables = append(variables, "OMPI_MCA_"+setting)
	}
	return framework.Options{Sources: []config.Source{config.Env("OMPI_MCA_", variables)}, Logger: new(zerolog.Nop())}
}

// onHosts runs a job whose collectives take its ranks to be dealt out to some hosts in turn.
func onHosts(t *testing.T, ranks, hosts int, body func(r rank), settings ...string) {
	t.Helper()
	if err := runOnHosts(t, ranks, hosts, body, settings...); err != nil {
		t.Fatal(err)
	}
}

func runOnHosts(t *testing.T, ranks, hosts int, body func(r rank), settings ...string) error {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if hosts > 1 {
		collective.DealToHosts(t, hosts)
	}
	return job.RunInProcess(ctx, ranks, options(settings...), func(ctx context.Context, j *job.Job) error {
		body(rank{j, t, ctx})
		return nil
	})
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
