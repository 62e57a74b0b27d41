package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

const maxBody = config.MiB

var (
	httpListen = config.New("input_http_listen", "127.0.0.1:5141", "address for lines over HTTP").Check(checkAddress)
	httpInput  = inputs.Component("http", 10, openHTTP).Params(httpListen).
			Uses(filters, sinks).Exclusive().Retry(time.Second, time.Minute)
)

type httpServer struct {
	address  net.Addr
	pipeline *pipeline
}

// newServer refuses the posts that a page of another site makes a browser send.
func newServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:     http.NewCrossOriginProtection().Handler(handler),
		ReadTimeout: 30 * time.Second,
		IdleTimeout: 5 * time.Minute,
	}
}

func openHTTP(_ context.Context, h *framework.Host) (Input, error) {
	listener, err := net.Listen("tcp", httpListen.Get(h.Snapshot()))
	if err != nil {
		return nil, err
	}
	s := &httpServer{address: listener.Addr(), pipeline: newPipeline(h)}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{$}", s.post)
	server := newServer(mux)
	h.Go(func(context.Context) error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	h.OnClose(func(ctx context.Context) error { return errors.Join(server.Shutdown(ctx), server.Close()) })
	return s, nil
}

func (s *httpServer) URL() string { return "http://" + s.address.String() }

func (s *httpServer) post(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(maxBody)))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, fmt.Sprintf("the body is over %v", maxBody), http.StatusRequestEntityTooLarge)
		return
	}
	if err != nil {
		http.Error(w, "the body was cut short", http.StatusBadRequest)
		return
	}
	var records []string
	for line := range strings.Lines(string(body)) {
		records = append(records, recordOf(line))
	}
	if err := s.pipeline.deliver(records); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}
