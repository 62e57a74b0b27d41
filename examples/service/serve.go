package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/mca/mca/framework"
)

const requestTimeout = 30 * time.Second

// serve answers requests until ctx ends, and then finishes those that have begun.
func serve(ctx context.Context, rt *framework.Runtime, out io.Writer) error {
	atStart := settings.Get(rt.Snapshot())
	listener, err := net.Listen("tcp", atStart.Listen)
	if err != nil {
		return err
	}
	scheme := "http"
	if atStart.TLS.Enabled {
		scheme, listener = "https", tls.NewListener(listener, followCertificate(rt))
	}
	server := &http.Server{Handler: newHandler(rt), ReadTimeout: requestTimeout}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	fmt.Fprintf(out, "serving on %s://%s\n", scheme, listener.Addr())

	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	err = errors.Join(server.Shutdown(grace), server.Close())
	if served := <-stopped; !errors.Is(served, http.ErrServerClosed) {
		return errors.Join(err, served)
	}
	return err
}
