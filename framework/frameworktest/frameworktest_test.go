package frameworktest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/frameworktest"
)

var (
	greeters = framework.NewOne[string]("greeter", "says hello")
	marks    = config.New("greeter_loud_marks", 3, "exclamation marks").Min(1).FromEnv("MARKS")
	port     = config.New("port", 80, "where to listen").Fixed()
	plain    = greeters.Component("plain", 50, func(context.Context, *framework.Host) (string, error) { return "hello", nil })
	loud     = greeters.Component("loud", 10, func(_ context.Context, h *framework.Host) (string, error) {
		return "HELLO" + strings.Repeat("!", marks.Get(h.Snapshot())), nil
	}).Params(marks)
)

func wantGreeting(t *testing.T, rt *framework.Runtime, want string) {
	t.Helper()
	var got string
	if err := greeters.Use(rt, func(s string) error { got = s; return nil }); err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

// A witness is a test that notes its failures, and keeps them from the real one.
type witness struct {
	testing.TB
	failures string
	cleanups []func()
}

func (w *witness) Cleanup(step func())               { w.cleanups = append(w.cleanups, step) }
func (w *witness) Errorf(format string, args ...any) { w.failures += fmt.Sprintf(format, args...) }
func (w *witness) Fatalf(format string, args ...any) { w.Errorf(format, args...); runtime.Goexit() }

func wantFailure(t *testing.T, test func(testing.TB), says ...string) {
	t.Helper()
	w := &witness{TB: t}
	done := make(chan struct{})
	go func() {
		defer close(done)
		test(w)
	}()
	<-done
	for _, step := range slices.Backward(w.cleanups) {
		step()
	}
	for _, text := range says {
		if !strings.Contains(w.failures, text) {
			t.Errorf("want a failure with %q, got %q", text, w.failures)
		}
	}
}

func TestOpenIsCutOffFromTheMachine(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("mca-params.toml", []byte("greeter_loud_marks = 5\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("OMPI_MCA_greeter_loud_marks", "6")
	t.Setenv("MARKS", "7")
	for _, opts := range []framework.Options{
		{},
		{Sources: []config.Source{config.File("mca-params.toml").Override()}},
		{Standard: config.Standard{Args: []string{"--mca", "greeter_loud_marks", "8"}}},
	} {
		wantGreeting(t, frameworktest.Open(t, opts, nil, loud), "HELLO!!!")
	}
}

func TestParallelTestsChangeTheirOwnRuntimes(t *testing.T) {
	for n := 1; n <= 8; n++ {
		t.Run(strconv.Itoa(n), func(t *testing.T) {
			t.Parallel()
			rt := frameworktest.Open(t, framework.Options{}, map[string]string{"greeter": "loud"}, plain, loud)
			frameworktest.Set(t, rt, "greeter_loud_marks", strconv.Itoa(n))
			wantGreeting(t, rt, "HELLO"+strings.Repeat("!", n))
			frameworktest.Set(t, rt, "greeter_exclude", "loud")
			wantGreeting(t, rt, "hello")
		})
	}
}

func TestTheRuntimeClosesWithTheTest(t *testing.T) {
	var rt *framework.Runtime
	t.Run("inner", func(t *testing.T) { rt = frameworktest.Open(t, framework.Options{}, nil, plain) })
	if err := greeters.Use(rt, func(string) error { return nil }); !errors.Is(err, framework.ErrClosed) {
		t.Errorf("got %v, want ErrClosed", err)
	}
	wantFailure(t, func(t testing.TB) { frameworktest.Open(t, framework.Options{}, nil, stuck) }, "closing", "jammed")
}

func TestWrongSettingsFailTheTest(t *testing.T) {
	opts := framework.Options{Params: []config.Descriptor{port}, Lenient: true}
	for _, tc := range []struct{ name, value, says string }{
		{"greeter_loud_mark", "2", "greeter_loud_marks"},
		{"colour", "red", "colour"},
		{"greeter_loud_marks", "0", "greeter_loud_marks"},
	} {
		wantFailure(t, func(t testing.TB) { frameworktest.Open(t, opts, map[string]string{tc.name: tc.value}, loud) }, tc.says)
		wantFailure(t, func(t testing.TB) { frameworktest.Set(t, frameworktest.Open(t, opts, nil, loud), tc.name, tc.value) }, tc.says)
	}
	wantFailure(t, func(t testing.TB) { frameworktest.Set(t, frameworktest.Open(t, opts, nil, loud), "port", "81") }, "restart")
}
