package samples

import (
	"net/http"

	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/inspect"
)

// ServePage is the sample of docs/inspect.md.
func ServePage(mux *http.ServeMux, rt *framework.Runtime) {
	mux.Handle("/debug/mca/", inspect.Handler(rt)) // or a *config.Store
}
