package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/inspect"
)

var adminListen = config.New("admin_listen", "127.0.0.1:5142", "address of /ready, /reopen and /debug/mca/").
	Check(checkAddress).Fixed()

// serveAdmin prints where the relay listens, and answers operators until ctx ends.
func serveAdmin(ctx context.Context, rt *framework.Runtime, out io.Writer) error {
	listener, err := net.Listen("tcp", adminListen.Get(rt.Snapshot()))
	if err != nil {
		return fmt.Errorf("%s: %w", adminListen.Name(), err)
	}
	defer listener.Close()
	err = inputs.Use(rt, func(open []Input) error {
		for _, input := range open {
			fmt.Fprintf(out, "taking lines on %s\n", input.URL())
		}
		return nil
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "admin on http://%s\n", listener.Addr())

	mux := http.NewServeMux()
	mux.Handle("GET /ready", inspect.Ready(rt))
	mux.Handle("GET /debug/mca/{$}", inspect.Handler(rt))
	mux.HandleFunc("POST /reopen", func(w http.ResponseWriter, r *http.Request) {
		if err := rt.Reopen(r.Context(), fileSink.String()); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	})
	server := newServer(mux)
	defer server.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	if err := server.Serve(listener); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
