package checkpoint_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mca/mca/tests/need"
)

// progress returns the number of the newest committed checkpoint, and whether the next is being written.
func (s site) progress() (newest int, inside bool) {
	items, _ := os.ReadDir(s.folder) // it is not there at first
	begun := 0
	for _, item := range items {
		digits, _, temporary := strings.Cut(strings.TrimPrefix(item.Name(), "mca-checkpoint-"), ".")
		if number, _ := strconv.Atoi(digits); temporary {
			begun = max(begun, number)
		} else {
			newest = max(newest, number)
		}
	}
	return newest, begun > newest
}

func childrenOf(pid int) (children []int) {
	for _, list := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))) {
		for child := range strings.FieldsSeq(string(must(os.ReadFile(list)))) {
			children = append(children, must(strconv.Atoi(child)))
		}
	}
	return children
}

func TestHeatSurvivesTwentyKills(t *testing.T) {
	const kills, killsInside, every = 20, 2, 25
	s := newSite(t, 3)
	program := filepath.Join(need.Built(t, "../../examples/heat"), "heat")
	heat := func(steps, turn int, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(s.bounded(), program, append(args, "-n", "3", "-steps", fmt.Sprint(steps), "-every", fmt.Sprint(every))...)
		cmd.Env = []string{"OMPI_MCA_mca_base_param_files=none", "OMPI_MCA_btl=self," + []string{"sm", "tcp"}[turn%2]}
		return cmd
	}
	// A run that resumes from before the checkpoint that the last left unfinished proves a kill inside it.
	var newest, provenInside int
	var inside bool
	checkResumed := func(text string) {
		var step int
		_, after, _ := strings.Cut(text, "resumed at step ")
		_, _ = fmt.Sscan(after, &step) // the first run starts from 0
		if step < newest*every || strings.Contains(text, "falling back") {
			t.Fatalf("checkpoint %d was committed, but the next run said:\n%s", newest, text)
		}
		if inside && step == newest*every {
			provenInside++
		}
	}
	random := rand.New(rand.NewPCG(5, 20))
	// On a busy machine most kills come too late for the checkpoint that they aim at, so more may be needed.
	turn := 0
	for ; turn < kills || provenInside < killsInside && turn < 10*kills; turn++ {
		// No run gets to its end before it is killed, however fast the machine.
		cmd := heat(1<<40, turn, "-checkpoint", s.folder)
		var text bytes.Buffer
		cmd.Stdout, cmd.Stderr = &text, &text
		s.check(cmd.Start())
		ended := make(chan error, 1)
		go func() { ended <- cmd.Wait() }()

		target, aimInside, victim := newest+2+random.IntN(4), random.IntN(3) > 0, random.IntN(6)
		for now, writing := s.progress(); now < target || aimInside && !writing; now, writing = s.progress() {
			select {
			case err := <-ended:
				t.Fatalf("run %d ended by itself: %v\n%s", turn, err, &text)
			case <-time.After(100 * time.Microsecond):
			}
		}
		if delay := time.Duration(random.IntN(5000)) * time.Microsecond; !aimInside {
			time.Sleep(delay)
		}
		// Either one rank dies, or the launcher: the next run then starts while the ranks are still dying.
		pid := cmd.Process.Pid
		if ranks := childrenOf(pid); victim < len(ranks) {
			pid = ranks[victim]
		}
		s.check(syscall.Kill(pid, syscall.SIGKILL))
		if <-ended == nil {
			t.Fatal("a killed job reported success")
		}
		checkResumed(text.String())
		newest, inside = s.progress()
	}

	steps := (newest + 3) * every
	resumed, err := heat(steps, turn, "-checkpoint", s.folder).CombinedOutput()
	checkResumed(string(resumed))
	if want := must(heat(steps, 0).Output()); err != nil || !bytes.HasPrefix(want, []byte("checksum=")) || !bytes.HasSuffix(resumed, want) {
		t.Errorf("got %v and\n%s\nwant %s", err, resumed, want)
	}
	s.holds(newest+1, newest+2, newest+3)
	t.Logf("%d of %d kills fell inside a checkpoint", provenInside, turn)
	if provenInside < killsInside {
		t.Error("that is too few")
	}
}
