package daemon

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/frameworktest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLinesArriveAfterAnOutage(t *testing.T) {
	collector, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer collector.Close()

	settings := map[string]string{"uplink_tcp_address": collector.Addr().String(), "uplink_tcp_retry_first": "1ms"}
	rt := frameworktest.Open(t, framework.Options{}, settings, trim, quote, tcp, stderr, direct)
	frameworktest.Fail(t, rt, "uplink/tcp", errors.New("the cable is cut"))
	frameworktest.AwaitRecovery(t, rt, "uplink/tcp")

	frameworktest.Set(t, rt, "filter", "quote,trim")
	must(t, shippers.Use(rt, func(ship shipper) error { return ship(" text ") }))
	var lines []string
	for range 2 {
		conn, err := collector.Accept()
		must(t, err)
		defer conn.Close()
		line, _ := bufio.NewReader(conn).ReadString('\n') // the first connection ends without one
		lines = append(lines, line)
	}
	if got := fmt.Sprintf("%q", lines); got != `["" ">  text\n"]` {
		t.Errorf("the connections carried %s", got)
	}
}

func TestAnInstanceFollowsARotation(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("daemon.toml", []byte("[sink.file.audit]\npath = 'audit.log'"), 0o600))
	rt, err := framework.Open(t.Context(), framework.Options{Sources: []config.Source{config.File("daemon.toml")}}, file)
	must(t, err)
	defer rt.Close(context.Background())
	must(t, audit(rt, "old"))
	must(t, os.Rename("audit.log", "audit.log.1"))
	must(t, rotated(t.Context(), rt))
	must(t, audit(rt, "new"))
	text, err := os.ReadFile("audit.log")
	must(t, err)
	if string(text) != "new\n" {
		t.Errorf("the new file holds %q", text)
	}
}
