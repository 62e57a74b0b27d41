package need

import (
	"bufio"
	"fmt"
	"os/exec"
	"strconv"
	"testing"
)

// A Host is a network and a host name of its own, which last until the test ends.
type Host struct {
	Name, Address string
	// holder is the number of the process that holds them.
	holder string
}

// TwoHosts returns the hosts east and west. They have an interface "cable" between them, and no other way out.
func TwoHosts(t testing.TB) [2]Host {
	t.Helper()
	Root(t)
	for _, program := range []string{"ip", "unshare", "nsenter"} {
		Program(t, program)
	}
	hosts := [2]Host{newHost(t, "east", "192.0.2.1"), newHost(t, "west", "192.0.2.2")}
	hosts[0].Do(t, "ip link add cable type veth peer name cable netns "+hosts[1].holder)
	for _, h := range hosts {
		h.Do(t, "ip address add "+h.Address+"/24 dev cable; ip link set cable up; ip link set lo up")
	}
	return hosts
}

// LoneHost returns a host that has only its loopback interface.
func LoneHost(t testing.TB) Host {
	t.Helper()
	Root(t)
	h := newHost(t, "localhost", "127.0.0.1")
	h.Do(t, "ip link set lo up")
	return h
}

func newHost(t testing.TB, name, address string) Host {
	holder := exec.Command("unshare", "--net", "--uts", "sh", "-c", `echo "$0" >/proc/sys/kernel/hostname && echo && exec cat`, name)
	output, err := holder.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	startUntilEnd(t, holder)
	if !bufio.NewScanner(output).Scan() {
		Missing(t, "network namespaces cannot be made here")
	}
	return Host{Name: name, Address: address, holder: strconv.Itoa(holder.Process.Pid)}
}

// startUntilEnd starts a command that ends with its input, and so with the test, even if that crashes.
func startUntilEnd(t testing.TB, cmd *exec.Cmd) {
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		input.Close()
		_ = cmd.Wait() // a failure has shown in the test
	})
}

// Enter returns a command line that runs argv on the host.
func (h Host) Enter(argv ...string) []string {
	return append([]string{"nsenter", "--target", h.holder, "--net", "--uts"}, argv...)
}

// Do runs a shell script that sets the host up, or ends the test.
func (h Host) Do(t testing.TB, script string) {
	t.Helper()
	argv := h.Enter("sh", "-ec", script)
	if out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		Missing(t, fmt.Sprintf("%s: %v: %s", script, err, out))
	}
}
