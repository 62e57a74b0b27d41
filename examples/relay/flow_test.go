package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mca/mca/framework"
)

// chains are the orders of the filters, each of which adds its name to a record.
var chains = []string{"a b", "b a"}

// settingsOfRound has the sink file/all, and one that only this round has.
func settingsOfRound(round int, endpoint *receiver) string {
	chain := strings.Fields(chains[round%2])
	return fmt.Sprintf(`
[filter]
include = ["replace/%s", "replace/%s"]
replace.pattern = '$'
[filter.replace.a]
with = " a"
[filter.replace.b]
with = " b"

[sink.file.all]
path = "all.log"
[sink.file.round%[3]d]
path = "round%[3]d.log"

[delivery.endpoint]
url = "http://%s/"
retry_first = "5ms"
retry_most = "20ms"
`, chain[0], chain[1], round, endpoint.address)
}

// traffic is numbered records that flow over two connections of each kind.
type traffic struct {
	t       *testing.T
	clients []*client
	stop    func()
}

func startTraffic(r *relay) *traffic {
	ctx, cancel := context.WithCancel(r.t.Context())
	var sending sync.WaitGroup
	flow := &traffic{t: r.t, stop: func() {
		cancel()
		sending.Wait()
	}}
	r.t.Cleanup(flow.stop)
	start := func(name, address string, exchange exchange) {
		c := &client{name: name}
		flow.clients = append(flow.clients, c)
		sending.Go(func() {
			if err := c.send(address, exchange, ctx.Done()); err != nil {
				r.t.Errorf("the client %s: %v", name, err)
			}
		})
	}
	for _, suffix := range []string{"1", "2"} {
		start("tcp"+suffix, r.tcpAddress, overTCP)
		start("http"+suffix, strings.TrimPrefix(r.httpURL, "http://"), overHTTP)
	}
	return flow
}

// counts returns how many records of each client are acknowledged.
func (f *traffic) counts() []int64 {
	var counts []int64
	for _, c := range f.clients {
		counts = append(counts, c.acknowledged.Load())
	}
	return counts
}

// advance waits until each client has had one more acknowledgement. All its later records are sent after the call.
func (f *traffic) advance() []int64 {
	f.t.Helper()
	for i, count := range f.counts() {
		await(f.t, "an acknowledgement", func() bool { return f.clients[i].acknowledged.Load() > count })
	}
	return f.counts()
}

// wantAll checks that a sink has each client's records in a range, as one of the chains left them.
func (f *traffic) wantAll(sink, text string, from, to []int64, chains ...string) {
	f.t.Helper()
	marks := map[string]string{}
	for line := range strings.Lines(text) {
		record, mark, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		marks[record] = mark
	}
	for i, c := range f.clients {
		for number := from[i]; number < to[i]; number++ {
			if mark, arrived := marks[c.record(number)]; !slices.Contains(chains, mark) {
				f.t.Fatalf("%s, record %s: arrived is %t, with the marks %q; want one of %q", sink, c.record(number), arrived, mark, chains)
			}
		}
	}
}

func TestNoAcknowledgedRecordIsLostThroughEditsAndOutages(t *testing.T) {
	const rounds = 20
	endpoint := newReceiver(t)
	endpoint.start()
	r := newFolder(t, settingsOfRound(0, endpoint)).start()
	flow := startTraffic(r)
	none := make([]int64, len(flow.clients))

	for round := 1; round <= rounds; round++ {
		sink := fmt.Sprintf("round%d", round)
		endpoint.stop()
		// In every other round the edit meets the failure, and in the rest it meets the recovery.
		if round%2 == 0 {
			r.save("relay.toml", settingsOfRound(round, endpoint))
		}
		await(t, "the spool to stand in", func() bool { return r.serves("delivery/spool") })
		r.wantHealth(http.StatusOK, framework.Degraded)
		flow.advance()
		endpoint.start()
		r.save("relay.toml", settingsOfRound(round, endpoint))

		await(t, "the edit", func() bool { return r.serves("sink/file/" + sink) })
		from := flow.advance()
		await(t, "the endpoint to take over", func() bool { return r.serves("delivery/endpoint") })
		to := flow.advance()
		flow.wantAll(sink, r.read(sink+".log"), from, to, chains[round%2])
		r.wantHealth(http.StatusOK, framework.Healthy)
		if removed := fmt.Sprintf("sink/file/round%d", round-1); r.serves(removed) {
			t.Fatalf("%s still serves", removed)
		}
	}

	flow.stop()
	await(t, "the spool to empty", r.spoolIsEmpty)
	r.stop()
	flow.wantAll("the file", r.read("all.log"), none, flow.counts(), chains...)
	flow.wantAll("the endpoint", endpoint.received(), none, flow.counts(), chains...)
	t.Logf("records acknowledged: %v", flow.counts())
}
