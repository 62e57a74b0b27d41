package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// maxLine bounds a line over TCP, with its line break.
const maxLine = 64 * config.KiB

var (
	tcpListen = config.New("input_tcp_listen", "127.0.0.1:5140", "address for lines over TCP").Check(checkAddress)
	tcpInput  = inputs.Component("tcp", 20, openTCP).Params(tcpListen).
			Uses(filters, sinks).Exclusive().Retry(time.Second, time.Minute)
)

var (
	errLongLine = fmt.Errorf("the line is over %v", maxLine)
	errCutLine  = errors.New("the line has no line break")
)

func checkAddress(address string) error {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return errors.New("want HOST:PORT")
	}
	return nil
}

type tcpServer struct {
	host     *framework.Host
	listener net.Listener
	pipeline *pipeline
}

func openTCP(_ context.Context, h *framework.Host) (Input, error) {
	listener, err := net.Listen("tcp", tcpListen.Get(h.Snapshot()))
	if err != nil {
		return nil, err
	}
	s := &tcpServer{host: h, listener: listener, pipeline: newPipeline(h)}
	h.Go(s.accept)
	// The steps run last first, so this one ends accept before the module waits for it.
	h.OnClose(func(context.Context) error { return listener.Close() })
	return s, nil
}

func (s *tcpServer) URL() string { return "tcp://" + s.listener.Addr().String() }

func (s *tcpServer) accept(ctx context.Context) error {
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			return err
		}
		// This also covers a connection that comes while the module closes, when Go runs nothing.
		stop := context.AfterFunc(ctx, func() { conn.Close() })
		s.host.Go(func(context.Context) error {
			defer conn.Close()
			defer stop()
			s.answer(conn)
			return nil // a client's trouble is no failure of the module
		})
	}
}

// answer replies to each line, in order, until the client leaves.
func (s *tcpServer) answer(conn net.Conn) {
	reader := bufio.NewReaderSize(conn, int(maxLine))
	for {
		records, err := readRecords(reader)
		var replies string
		switch {
		case err == nil:
			replies = strings.Repeat(replyTo(s.pipeline.deliver(records)), len(records))
		case errors.Is(err, errLongLine), errors.Is(err, errCutLine):
			replies = replyTo(err)
		default:
			return
		}
		if _, err := io.WriteString(conn, replies); err != nil {
			return
		}
	}
}

func replyTo(err error) string {
	if err != nil {
		return "error: " + err.Error() + "\n"
	}
	return "ok\n"
}

// readRecords waits for one line, and adds those that came with it, so that they share a write to the disk.
func readRecords(reader *bufio.Reader) ([]string, error) {
	var records []string
	for len(records) == 0 || holdsLine(reader) {
		line, err := reader.ReadSlice('\n')
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			skipLine(reader)
			return nil, errLongLine
		case err != nil && len(line) > 0:
			return nil, errCutLine
		case err != nil:
			return nil, err
		}
		records = append(records, recordOf(string(line)))
	}
	return records, nil
}

func holdsLine(reader *bufio.Reader) bool {
	buffered, _ := reader.Peek(reader.Buffered()) // it reads nothing, so it cannot fail
	return bytes.IndexByte(buffered, '\n') >= 0
}

func skipLine(reader *bufio.Reader) {
	for err := bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		_, err = reader.ReadSlice('\n')
	}
}
