package frameworktest

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// Fail makes a running module fail, as an error from one of its goroutines would. The name is as
// "sink/file", which covers all its instances, or "sink/file/audit". Fail blocks until the module is
// out of service and any stand-in serves. A retry may follow at once: to look at the outage, keep the
// component from opening, or set its retry_first high and end the wait with [framework.Runtime.Reopen].
func Fail(t testing.TB, rt *framework.Runtime, name string, cause error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := rt.Fail(ctx, name, cause); err != nil {
		t.Fatalf("failing %s: %v", name, err)
	}
}

// AwaitRecovery blocks until the module serves, which it may do already. The name is as for [Fail].
// After a minute the test fails, with the reason that the module is out of service.
func AwaitRecovery(t testing.TB, rt *framework.Runtime, name string) {
	t.Helper()
	changed := make(chan struct{}, 1)
	defer rt.Subscribe(func(config.Event) {
		select {
		case changed <- struct{}{}:
		default:
		}
	})()
	deadline := time.After(patience)
	for {
		missing, known := firstMissing(rt.Components(), name)
		switch {
		case !known:
			t.Fatalf("awaiting %s: the runtime has no such component", name)
		case missing == nil:
			return
		}
		select {
		case <-changed:
		case <-deadline:
			t.Fatalf("%s has not recovered within %s; it is %s: %s", missing.Name(), patience, missing.State, missing.Reason)
		}
	}
}

// firstMissing returns the first component or instance of that name that does not serve, or nil.
func firstMissing(statuses []framework.Status, name string) (missing *framework.Status, known bool) {
	for _, status := range statuses {
		if !strings.EqualFold(status.Name(), name) && !strings.EqualFold(status.Framework+"/"+status.Component, name) {
			continue
		}
		if status.State != framework.Selected {
			return &status, true
		}
		known = true
	}
	return nil, known
}
