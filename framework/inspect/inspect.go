// Package inspect shows a running program's components and settings over HTTP: as a page that
// follows reloads, and as JSON, which mca --url reads.
//
//	mux.Handle("/debug/mca/", inspect.Handler(rt))
//
// The handler is read-only and hides secrets, but shows all other values and the names of files.
// Like pprof, it has no access control of its own.
package inspect

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/internal/shape"
)

// Subject is a *[framework.Runtime] or a *[config.Store], or a type that embeds one.
type Subject interface {
	Snapshot() *config.Snapshot
	Stats() config.Stats
	Subscribe(notify func(config.Event)) (cancel func())
}

// Handler returns a handler that works under any path, since it goes by the query alone:
//
//	(none)                   the page
//	?json=params             what params --json prints
//	?json=explain&name=NAME  what explain --json prints
//	?json=components         what components --json prints
//	?json=reloads            the counts of reloads, and the latest as watch --json prints them
//
// It remembers the last 50 outcomes of reloads from this call on, until the subject is closed; so call
// it once. It does not block, and the handler is safe for concurrent use, even after that.
func Handler(subject Subject) http.Handler {
	h := &handler{subject: subject}
	subject.Subscribe(h.history.record)
	return h
}

type handler struct {
	subject Subject
	history history
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set(shape.InspectHeader, "1")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		reply(w, http.StatusMethodNotAllowed, shape.Failure{Error: "this handler is read-only"})
		return
	}
	query, snapshot := r.URL.Query(), h.subject.Snapshot()
	switch what := query.Get("json"); {
	case !query.Has("json"):
		h.servePage(w, r)
	case what == "params":
		reply(w, http.StatusOK, shape.Explain(snapshot.Files(), snapshot.Settings()...))
	case what == "explain":
		if setting, err := snapshot.Lookup(query.Get("name")); err != nil {
			reply(w, http.StatusNotFound, shape.Failure{Error: err.Error()})
		} else {
			reply(w, http.StatusOK, shape.Explain(snapshot.Files(), setting)[0])
		}
	case what == "components":
		reply(w, http.StatusOK, h.components())
	case what == "reloads":
		reply(w, http.StatusOK, h.reloads())
	default:
		reply(w, http.StatusNotFound, shape.Failure{Error: fmt.Sprintf("json=%.40q is unknown; want params, explain, components or reloads", what)})
	}
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(body) // it fails only if the client has gone
}

func (h *handler) components() []framework.Status {
	statuses := []framework.Status{}
	if rt, ok := h.subject.(interface{ Components() []framework.Status }); ok {
		statuses = append(statuses, rt.Components()...)
	}
	return statuses
}
