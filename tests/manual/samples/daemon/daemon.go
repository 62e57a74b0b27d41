// Package daemon holds the samples of docs/daemons.md.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/inspect"
)

var (
	sinks = framework.NewMany[io.Writer]("sink", "takes the lines")
	path  = config.New("sink_file_path", "", "file to append to").Required()
	file  = sinks.Component("file", 50, openFile).Params(path).Named()
)

func openFile(_ context.Context, h *framework.Host) (io.Writer, error) {
	if h.DryRun() {
		return io.Discard, nil
	}
	f, err := os.OpenFile(path.Get(h.Snapshot()), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	h.OnClose(func(context.Context) error { return f.Close() })
	return f, nil
}

func audit(rt *framework.Runtime, line string) error {
	return sinks.UseNamed(rt, "file/audit", func(w io.Writer) error {
		_, err := fmt.Fprintln(w, line)
		return err
	})
}

type filter func(line string) string

func always(f filter) func(context.Context, *framework.Host) (filter, error) {
	return func(context.Context, *framework.Host) (filter, error) { return f, nil }
}

var (
	filters = framework.NewMany[filter]("filter", "changes each line").Ordered()
	trim    = filters.Component("trim", 50, always(strings.TrimSpace))
	quote   = filters.Component("quote", 10, always(func(line string) string { return "> " + line }))
)

var (
	uplinks = framework.NewOne[io.Writer]("uplink", "passes the lines on")
	address = config.New("uplink_tcp_address", "127.0.0.1:5140", "where the collector listens")
	tcp     = uplinks.Component("tcp", 50, openTCP).Params(address).Retry(time.Second, time.Minute)
	stderr  = uplinks.Component("stderr", 10, openStderr)
)

func openTCP(ctx context.Context, h *framework.Host) (io.Writer, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address.Get(h.Snapshot()))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", framework.ErrUnavailable, err)
	}
	h.OnClose(func(context.Context) error { return conn.Close() })
	h.Go(func(ctx context.Context) error {
		context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })
		_, err := io.Copy(io.Discard, conn) // returns when the collector hangs up
		if ctx.Err() != nil {
			return nil
		}
		return errors.Join(errors.New("the connection has ended"), err)
	})
	return conn, nil
}

func openStderr(context.Context, *framework.Host) (io.Writer, error) { return os.Stderr, nil }

type shipper func(line string) error

var (
	shippers = framework.NewOne[shipper]("shipper", "filters a line and passes it on")
	direct   = shippers.Component("direct", 50, openDirect).Uses(filters, uplinks)
)

func openDirect(_ context.Context, h *framework.Host) (shipper, error) {
	chain, uplink := filters.Ref(h), uplinks.Ref(h)
	return func(line string) error {
		return chain.Use(func(links []filter) error {
			for _, apply := range links {
				line = apply(line)
			}
			return uplink.Use(func(w io.Writer) error {
				_, err := fmt.Fprintln(w, line)
				return err
			})
		})
	}, nil
}

func rotated(ctx context.Context, rt *framework.Runtime) error {
	return rt.Reopen(ctx, "sink/file")
}

// Start opens the daemon, and mounts its readiness probe.
func Start(ctx context.Context, mux *http.ServeMux, alert func(module, cause string)) (*framework.Runtime, error) {
	opts := framework.Options{Watch: true, Logger: config.Slog(slog.Default())}

	rt, err := framework.Open(ctx, opts, file, trim, quote, tcp, stderr, direct)
	if err != nil {
		return nil, err
	}

	rt.Subscribe(func(e config.Event) {
		for _, m := range e.Modules {
			if m.Change == "failed" {
				alert(m.Module, m.Cause)
			}
		}
	})

	mux.Handle("/ready", inspect.Ready(rt))

	return rt, nil
}

// Preview prints what saving new.toml would do to the modules.
func Preview(ctx context.Context, rt *framework.Runtime) error {
	diff, err := rt.Diff(ctx, "new.toml")
	if err != nil {
		return err
	}
	for _, m := range diff.Modules {
		fmt.Println(m.Action, m.Module, "since", m.Reason)
	}
	return diff.Err() // why the file would be rejected, or nil
}
