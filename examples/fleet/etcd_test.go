package main

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/mca/mca/tests/need"
)

const prefix = "/fleet/"

// etcd is a real server of one member, on loopback.
type etcd struct {
	t                   *testing.T
	program, data       string
	address, peerOrigin string
	process             *exec.Cmd
	client              *clientv3.Client
}

// newEtcd returns a server that does not run yet.
func newEtcd(t *testing.T) *etcd {
	e := &etcd{t: t, program: need.Program(t, "etcd"), data: filepath.Join(t.TempDir(), "data")}
	e.address, e.peerOrigin = freeAddress(t), "http://"+freeAddress(t)
	t.Cleanup(e.stop)
	return e
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func (e *etcd) start() *etcd {
	e.startAt(e.address)
	return e
}

// unseen runs the server at an address that no instance knows, for the length of work.
func (e *etcd) unseen(work func()) {
	e.startAt(freeAddress(e.t))
	work()
	e.stop()
}

func (e *etcd) startAt(address string) {
	e.t.Helper()
	log, err := os.Create(e.data + ".log")
	must(e.t, err)
	defer log.Close()
	process := exec.Command(e.program, "--data-dir", e.data, "--heartbeat-interval", "10", "--election-timeout", "100",
		"--listen-client-urls", "http://"+address, "--advertise-client-urls", "http://"+address,
		"--listen-peer-urls", e.peerOrigin, "--initial-advertise-peer-urls", e.peerOrigin, "--initial-cluster", "default="+e.peerOrigin)
	process.Stderr = log
	// Debian's build refuses to run on arm64 without this. No other ETCD_ variable may reach it.
	process.Env = []string{"ETCD_UNSUPPORTED_ARCH=arm64"}
	e.client, err = newClient([]string{address})
	must(e.t, err)
	must(e.t, process.Start())
	e.process = process
	if _, err := e.client.Get(e.patience(), prefix); err != nil {
		said, _ := os.ReadFile(log.Name())
		e.t.Fatalf("etcd did not start: %v\n%s", err, said)
	}
}

func (e *etcd) stop() {
	if e.process != nil {
		must(e.t, e.client.Close())
		must(e.t, e.process.Process.Kill())
		_ = e.process.Wait() // it reports the kill
		e.process = nil
	}
}

func (e *etcd) patience() context.Context {
	ctx, cancel := context.WithTimeout(e.t.Context(), patience)
	e.t.Cleanup(cancel)
	return ctx
}

// write commits one transaction, and returns its revision.
func (e *etcd) write(steps ...clientv3.Op) int64 {
	e.t.Helper()
	answer, err := e.client.Txn(e.patience()).Then(steps...).Commit()
	must(e.t, err)
	return answer.Header.Revision
}

func put(name, value string) clientv3.Op { return clientv3.OpPut(prefix+name, value) }
func remove(name string) clientv3.Op     { return clientv3.OpDelete(prefix + name) }
