package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_RING") != "" {
		main()
		return
	}
	m.Run()
}

func needLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("a job of several ranks needs Linux")
	}
}

func TestCommandLine(t *testing.T) {
	needLinux(t)
	for _, c := range []struct {
		args, variable, file, want string
		status                     int
	}{
		{want: `^ok messages=[1-9]\d* transports=self\n$`},
		{args: "-n 3", want: `^ok messages=[1-9]\d* transports=sm\n$`},
		{args: "--mca btl self,tcp -n 2", want: `transports=tcp\n$`},
		{args: "-n 2", variable: "OMPI_MCA_btl=^sm", want: `transports=tcp\n$`},
		{args: "-n 2", file: "[btl]\nexclude = [\"sm\"]\n", want: `transports=tcp\n$`},
		{args: "-n 2 --mca btl self", want: `rank 0.*rank 1`, status: 1},
		{args: "-n 0", want: `usage`, status: 2},
	} {
		file := filepath.Join(t.TempDir(), "mca-params.toml")
		if err := os.WriteFile(file, []byte(c.file), 0o600); err != nil {
			t.Fatal(err)
		}
		cmd := exec.CommandContext(t.Context(), os.Args[0], strings.Fields("-for 20ms "+c.args)...)
		cmd.Env = append(strings.Fields(c.variable), "BE_RING=1", "GORACE=atexit_sleep_ms=0",
			"GOCOVERDIR="+t.TempDir(), "OMPI_MCA_mca_base_param_files="+file)
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != c.status || !regexp.MustCompile(c.want).Match(out) {
			t.Errorf("%+v gave %v:\n%s", c, err, out)
		}
	}
}

func TestEveryTurnOfTheTransportsIsListed(t *testing.T) {
	needLinux(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var report bytes.Buffer
	opts := framework.Options{Sources: []config.Source{config.Env("OMPI_MCA_", []string{})}}
	err := job.RunInProcess(ctx, 3, opts, func(ctx context.Context, j *job.Job) error {
		stop := make(chan time.Time)
		var editor errgroup.Group
		if j.Rank() == 0 {
			editor.Go(func() error {
				defer close(stop)
				return takeTurns(ctx, j, "sm", "tcp", "sm", "tcp", "sm")
			})
		}
		if err := circulate(ctx, j, stop, &report); err != nil {
			return err
		}
		return editor.Wait()
	})
	if err != nil || !strings.HasSuffix(report.String(), " transports=sm,tcp,sm,tcp,sm\n") {
		t.Errorf("got %q and %v", &report, err)
	}
}

// takeTurns selects each transport only until it has carried a message to rank 1.
func takeTurns(ctx context.Context, j *job.Job, transports ...string) error {
	for _, transport := range transports {
		if err := j.Runtime().Set(ctx, "btl", "self,"+transport); err != nil {
			return err
		}
		for before := begunOn(j, transport); begunOn(j, transport) == before && ctx.Err() == nil; {
			runtime.Gosched()
		}
	}
	return ctx.Err()
}

func begunOn(j *job.Job, transport string) (messages uint64) {
	for _, path := range j.Stats().Paths {
		if path.Rank == 1 && path.Transport == transport {
			messages += path.Eager + path.Rendezvous + path.SingleCopy
		}
	}
	return messages
}

func TestVerify(t *testing.T) {
	for number := range uint64(len(sizes)) {
		message := compose(nil, number)
		if err := verify(message, number); err != nil {
			t.Error(err)
		}
		if verify(message, number+uint64(len(sizes))) == nil || verify(message[:len(message)-1], number) == nil {
			t.Errorf("message %d passed in another's place, or cut short", number)
		}
		message[len(message)-1]++
		if verify(message, number) == nil {
			t.Errorf("message %d passed although damaged", number)
		}
	}
}
