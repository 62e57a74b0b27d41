package rte_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mca/mca/components/internal/ancestors"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/address"
	"github.com/mca/mca/components/rte/launch"
	"github.com/mca/mca/components/rte/lone"
	"github.com/mca/mca/components/rte/mpirun"
	"github.com/mca/mca/components/rte/pmi"
	"github.com/mca/mca/components/rte/srun"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// self is the test binary, which plays the role that its first argument names.
var self, _ = os.Executable()

func TestMain(m *testing.M) {
	if len(os.Args) < 2 || strings.HasPrefix(os.Args[1], "-") {
		os.Setenv("GORACE", "atexit_sleep_ms=0")
		os.Exit(m.Run())
	}
	if err := play(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		var coded interface{ ExitCode() int }
		if errors.As(err, &coded) {
			os.Exit(coded.ExitCode())
		}
		os.Exit(1)
	}
}

func open(ctx context.Context) (*framework.Runtime, error) {
	sources := []config.Source{config.Env("OMPI_MCA_", os.Environ())}
	return framework.Open(ctx, framework.Options{Sources: sources, Strict: true}, address.Component, pmi.Component, mpirun.Component, srun.Component, lone.Component)
}

func play(role string, args []string) error {
	ctx := context.Background()
	if role == "launch" {
		n, _ := strconv.Atoi(args[0])
		return launch.Run(ctx, launch.Job{Ranks: n, Program: args[1], Args: args[2:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
	}
	if role == "launcher" {
		launcher, _ := ancestors.Launcher()
		fmt.Println(launcher)
		return nil
	}
	rt, err := open(ctx)
	if err != nil {
		return err
	}
	err = rte.Framework.Use(rt, func(l rte.Launcher) error {
		if role == "rank-1-never-comes" && l.Rank() == 1 {
			return errors.New("not coming")
		}
		if role == "rank-1-leaves" && l.Rank() == 1 {
			_, err := l.Exchange(ctx, nil)
			return errors.Join(err, errors.New("leaving"))
		}
		if err := exchanges(ctx, l); err != nil {
			return err
		}
		switch role {
		case "parent":
			child := exec.Command(args[0], args[1:]...)
			child.Stdout, child.Stderr = os.Stdout, os.Stderr
			return child.Run()
		case "twice":
			_, err := open(ctx)
			return err
		case "linger":
			signal.Ignore(syscall.SIGPIPE)
			fmt.Println(os.Getpid())
			<-l.Lost()
			return nil
		}
		fmt.Printf("%d/%d launched=%v\n", l.Rank(), l.Size(), launch.Launched())
		return nil
	})
	return errors.Join(err, rt.Close(ctx))
}

// exchanges has empty values, short ones, and ones that take several PMI lines.
func exchanges(ctx context.Context, l rte.Launcher) error {
	for round, length := range []int{0, 1, 680, 0, 2000, 3} {
		value := func(rank int) []byte {
			return bytes.Repeat([]byte{byte(rank), byte(round), ' ', '\n', '=', 0xff}, length*(rank%3))
		}
		all, err := l.Exchange(ctx, value(l.Rank()))
		if err != nil {
			return err
		}
		for rank := range l.Size() {
			if !bytes.Equal(all[rank], value(rank)) {
				return fmt.Errorf("round %d: wrong value from rank %d", round, rank)
			}
		}
	}
	return nil
}

// A process is one that a test started. Its stdout ends when all that inherited it have.
type process struct {
	*exec.Cmd
	t      *testing.T
	pipe   *os.File
	stdout *bufio.Reader
	stderr bytes.Buffer
}

const hang = 30 * time.Second

func start(t *testing.T, env []string, argv ...string) *process {
	t.Helper()
	r, w, err := os.Pipe()
	must(t, err)
	defer w.Close()
	must(t, r.SetReadDeadline(time.Now().Add(hang)))
	ctx, cancel := context.WithTimeout(t.Context(), hang)
	p := &process{Cmd: exec.CommandContext(ctx, argv[0], argv[1:]...), t: t, pipe: r, stdout: bufio.NewReader(r)}
	p.Env, p.Stdout, p.Stderr, p.WaitDelay = append(os.Environ(), env...), w, &p.stderr, time.Second
	must(t, p.Start())
	t.Cleanup(func() {
		cancel()
		_ = p.Wait() // most tests have waited
		r.Close()
	})
	return p
}

func (p *process) line() string {
	p.t.Helper()
	line, err := p.stdout.ReadString('\n')
	if err != nil {
		p.t.Fatalf("no line: %v; %v: %s", err, p.Wait(), &p.stderr)
	}
	return strings.TrimSpace(line)
}

func (p *process) pid() int {
	p.t.Helper()
	pid, err := strconv.Atoi(p.line())
	must(p.t, err)
	return pid
}

// wantSuccess takes the lines in any order.
func (p *process) wantSuccess(lines ...string) {
	p.t.Helper()
	out, err := io.ReadAll(p.stdout)
	if err := errors.Join(err, p.Wait()); err != nil {
		p.t.Fatalf("%v\n%s%s", err, out, &p.stderr)
	}
	rest := "\n" + string(out)
	for _, line := range lines {
		if !strings.Contains(rest, "\n"+line+"\n") {
			p.t.Errorf("no line %q in %q", line, out)
		}
		rest = strings.Replace(rest, "\n"+line+"\n", "\n", 1)
	}
	if rest != "\n" {
		p.t.Errorf("unwanted output %q", rest)
	}
}

func (p *process) wantFailure(status int, texts ...string) {
	p.t.Helper()
	_ = p.Wait() // the status says it
	if got := p.ProcessState.ExitCode(); got != status {
		p.t.Errorf("status %d, want %d: %s", got, status, &p.stderr)
	}
	for _, text := range texts {
		if !strings.Contains(p.stderr.String(), text) {
			p.t.Errorf("no %q in %q", text, &p.stderr)
		}
	}
}

func awaitEnd(t *testing.T, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		for limit := time.Now().Add(hang); alive(pid); time.Sleep(5 * time.Millisecond) {
			if time.Now().After(limit) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
				t.Fatalf("process %d stays behind", pid)
			}
		}
	}
}

func alive(pid int) bool { return state(pid) != "Z" }

// state is the kernel's letter for a process. One that is gone counts as a zombie.
func state(pid int) string {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return "Z"
	}
	return string(stat[bytes.LastIndexByte(stat, ')')+2])
}

func ranksOf(size int) (lines []string) {
	for rank := range size {
		lines = append(lines, fmt.Sprintf("%d/%d launched=true", rank, size))
	}
	return lines
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
