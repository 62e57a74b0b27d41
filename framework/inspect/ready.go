package inspect

import (
	"fmt"
	"net/http"

	"github.com/mca/mca/framework"
)

// Ready returns a handler for a readiness probe. It answers with the word of [framework.Runtime.Health]:
// healthy or degraded with status 200, or down with 503. It gives no reasons, so it can be served where
// [Handler] should not. It does not block, and is safe for concurrent use.
func Ready(rt *framework.Runtime) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		state := rt.Health().State
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		if state == framework.Down {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = fmt.Fprintln(w, state) // it fails only if the client has gone
	})
}
