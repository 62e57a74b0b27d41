package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// A receiver is the HTTP endpoint that the relay posts to.
type receiver struct {
	t       *testing.T
	address string
	stop    func()

	mu    sync.Mutex
	lines strings.Builder
}

// newReceiver returns one that is stopped.
func newReceiver(t *testing.T) *receiver {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	// An open connection keeps the system from giving the port to another program while nothing listens.
	client, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	accepted, err := listener.Accept()
	must(t, err)
	t.Cleanup(func() {
		client.Close()
		accepted.Close()
	})
	return &receiver{t: t, address: listener.Addr().String()}
}

func (r *receiver) start() {
	listener, err := net.Listen("tcp", r.address)
	must(r.t, err)
	server := &http.Server{Handler: r}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // it ends with ErrServerClosed
	r.stop = func() {
		server.Close() // this cuts off the posts in progress
		serving.Wait()
	}
	r.t.Cleanup(r.stop)
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	lines, err := io.ReadAll(request.Body)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines.Write(lines)
}

func (r *receiver) received() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lines.String()
}

// A client sends the records NAME-0, NAME-1 and so on over one connection, and wants each acknowledged.
type client struct {
	name         string
	acknowledged atomic.Int64
}

// An exchange sends lines, and waits for their acknowledgement.
type exchange func(conn net.Conn, replies *bufio.Reader, lines string) error

func overTCP(conn net.Conn, replies *bufio.Reader, lines string) error {
	if _, err := io.WriteString(conn, lines); err != nil {
		return err
	}
	for range strings.Count(lines, "\n") {
		if reply, err := replies.ReadString('\n'); reply != "ok\n" {
			return fmt.Errorf("got %q: %w", reply, err)
		}
	}
	return nil
}

// overHTTP does without an http.Client, which would hide a dropped connection by dialling again.
func overHTTP(conn net.Conn, replies *bufio.Reader, lines string) error {
	if _, err := fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: relay\r\nContent-Length: %d\r\n\r\n%s", len(lines), lines); err != nil {
		return err
	}
	response, err := http.ReadResponse(replies, nil)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusNoContent {
		return fmt.Errorf("got %s", response.Status)
	}
	return response.Body.Close()
}

func (c *client) record(number int64) string { return fmt.Sprintf("%s-%d", c.name, number) }

func (c *client) send(address string, exchange exchange, stop <-chan struct{}) error {
	const perBatch = 3
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	replies := bufio.NewReader(conn)
	for {
		select {
		case <-stop:
			return nil
		default:
		}
		var lines string
		for i := range int64(perBatch) {
			lines += c.record(c.acknowledged.Load()+i) + "\n"
		}
		if err := exchange(conn, replies, lines); err != nil {
			return err
		}
		c.acknowledged.Add(perBatch)
	}
}
