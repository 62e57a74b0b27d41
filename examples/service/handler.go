package main

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"

	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/inspect"
)

// maxKey bounds TENANT/KEY, which has to fit in a file's name in hex.
const maxKey = 100

type handler struct{ rt *framework.Runtime }

func newHandler(rt *framework.Runtime) http.Handler {
	h := handler{rt}
	mux := http.NewServeMux()
	mux.Handle("GET /{tenant}/{key}", h.admit(h.get))
	mux.Handle("PUT /{tenant}/{key}", h.admit(h.put))
	mux.Handle("DELETE /{tenant}/{key}", h.admit(h.delete))
	page := inspect.Handler(rt) // it asks for no token, so keep the address private
	mux.Handle("GET /debug/mca/{$}", page)
	mux.Handle("GET /debug/mca", page) // this would otherwise be the key mca of a tenant
	return mux
}

// admit checks the token and the tenant against one snapshot, so no request sees half an edit.
func (h handler) admit(next func(w http.ResponseWriter, r *http.Request, key string, owner tenant)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		now := settings.Get(h.rt.Snapshot())
		owner, known := now.Tenants[r.PathValue("tenant")]
		key := r.PathValue("tenant") + "/" + r.PathValue("key")
		switch {
		case subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+now.Token)) != 1:
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "wrong or missing token", http.StatusUnauthorized)
		case !known:
			http.Error(w, "no such tenant", http.StatusNotFound)
		case owner.ReadOnly && (r.Method == http.MethodPut || r.Method == http.MethodDelete):
			http.Error(w, "the tenant is read-only", http.StatusForbidden)
		case len(key) > maxKey:
			http.Error(w, fmt.Sprintf("TENANT/KEY is over %d bytes", maxKey), http.StatusRequestURITooLong)
		default:
			next(w, r, key, owner)
		}
	}
}

// The handlers read and write the network outside Use, so a slow client holds up no swap.

func (h handler) get(w http.ResponseWriter, _ *http.Request, key string, _ tenant) {
	var value []byte
	err := stores.Use(h.rt, func(s Store) (err error) {
		value, err = s.Get(key)
		return err
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		http.Error(w, "no such key", http.StatusNotFound)
	case err != nil:
		storeFailed(w, err)
	default:
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(value) // it fails only if the client has gone
	}
}

func (h handler) put(w http.ResponseWriter, r *http.Request, key string, owner tenant) {
	value, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(owner.MaxValue)))
	var tooLarge *http.MaxBytesError
	switch {
	case errors.As(err, &tooLarge):
		http.Error(w, fmt.Sprintf("the value is over the tenant's %v", owner.MaxValue), http.StatusRequestEntityTooLarge)
	case err != nil:
		http.Error(w, "the value was cut short", http.StatusBadRequest)
	default:
		h.change(w, func(s Store) error { return s.Put(key, value) })
	}
}

func (h handler) delete(w http.ResponseWriter, _ *http.Request, key string, _ tenant) {
	h.change(w, func(s Store) error { return s.Delete(key) })
}

func (h handler) change(w http.ResponseWriter, change func(Store) error) {
	if err := stores.Use(h.rt, change); err != nil {
		storeFailed(w, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func storeFailed(w http.ResponseWriter, err error) {
	log.Printf("store: %v", err)
	http.Error(w, "the store failed", http.StatusInternalServerError)
}
