package frameworktest_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/frameworktest"
)

func TestFailAndAwaitRecovery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asleep atomic.Bool
		remote := greeters.Component("remote", 90, func(context.Context, *framework.Host) (string, error) {
			if asleep.Load() {
				return "", framework.ErrUnavailable
			}
			return "hello from afar", nil
		}).Retry(time.Second, time.Second)
		rt := frameworktest.Open(t, framework.Options{}, nil, remote, plain)

		asleep.Store(true)
		frameworktest.Fail(t, rt, "greeter/remote", errors.New("the line is dead"))
		wantGreeting(t, rt, "hello")
		wantFailure(t, func(t testing.TB) { frameworktest.Fail(t, rt, "greeter/remote", nil) }, "no module")
		wantFailure(t, func(t testing.TB) { frameworktest.AwaitRecovery(t, rt, "greeter/remote") }, "has not recovered", "failed")
		wantFailure(t, func(t testing.TB) { frameworktest.AwaitRecovery(t, rt, "greeter/remot") }, "no such component")

		asleep.Store(false)
		frameworktest.AwaitRecovery(t, rt, "greeter/remote")
		wantGreeting(t, rt, "hello from afar")
	})
}
