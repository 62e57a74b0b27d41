package main

import (
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/rs/zerolog"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/mca/mca/config"
)

func TestOneWriteReachesEveryInstance(t *testing.T) {
	t.Parallel()
	e := newEtcd(t).start()
	e.write(put("audience", "fleet"), clientv3.OpPut("/fleet2/audience", "another fleet"))
	f := launch(e, 3, patience, never)
	f.greets("Hello, fleet.")

	e.write(put("greeter", "loud"))
	f.greets("HELLO, FLEET!!!")
	e.write(remove("audience"))
	f.greets("HELLO, WORLD!!!")
	e.write(clientv3.OpDelete(prefix, clientv3.WithPrefix()))
	f.logs("etcd", "is empty", "last values stay")
	e.write(put("audience", "again"))
	f.greets("Hello, again.")
}

func TestATransactionIsOneReload(t *testing.T) {
	t.Parallel()
	e := newEtcd(t).start()
	f := launch(e, 3, patience, never)
	f.greets("Hello, world.")
	e.write(put("greeter", "loud"), put("greeter_loud_marks", "1"), put("audience", "all"))
	f.logs("applied", "audience", "greeter ", "greeter_loud_marks")
	f.greets("HELLO, ALL!")
}

func TestABadWriteIsRejectedByAll(t *testing.T) {
	t.Parallel()
	e := newEtcd(t).start()
	f := launch(e, 3, patience, never)
	f.greets("Hello, world.")
	e.write(put("greeter", "loud"), put("greeter_loud_marks", "900"))
	f.logs("rejected", "etcd", "900", "out of range")
	e.write(put("greeter", "lound"), put("greeter_loud_marks", "2"))
	f.logs("rejected", "lound")
	e.write(put("greeter", "loud"))
	f.greets("HELLO, WORLD!!")
	e.write(remove("greeter_loud_marks"), put("greeter/loud/marks", "5"))
	f.greets("HELLO, WORLD!!!!!")
	e.write(put("greeter_loud_mark", "6"))
	f.logs("unknown setting", "did you mean greeter_loud_marks")
}

func TestTheLocalFileOutranksEtcd(t *testing.T) {
	t.Parallel()
	e := newEtcd(t).start()
	f := launch(e, 2, patience, never)
	f.greets("Hello, world.")
	pinned := f.only(0)
	pinned.saves(`audience = "canary"`)
	pinned.greets("Hello, canary.")
	e.write(put("audience", "all"))
	pinned.logs("outranked", "local.toml")
	f.only(1).greets("Hello, all.")
	pinned.saves("# nothing of its own")
	pinned.greets("Hello, all.")
}

func TestInstancesOutliveEtcdAndCatchUp(t *testing.T) {
	t.Parallel()
	e := newEtcd(t).start()
	e.write(put("greeter", "loud"))
	f := launch(e, 3, time.Second, often)
	f.greets("HELLO, WORLD!!!")
	e.stop()
	f.logs("trouble watching", e.address)
	f.saves("greeter_loud_marks = 1")
	f.greets("HELLO, WORLD!")
	e.unseen(func() { e.write(put("audience", "again")) })
	e.start()
	f.greets("HELLO, AGAIN!")
}

// A read of etcd could take an hour here, so neither a save nor closing may wait for one.
func TestNothingWaitsForAnAbsentEtcd(t *testing.T) {
	t.Parallel()
	e := newEtcd(t).start()
	e.write(put("greeter", "loud"))
	f := launch(e, 1, never, time.Millisecond)
	f.greets("HELLO, WORLD!!!")
	e.stop()
	f.saves(`audience = "alone"`)
	f.greets("HELLO, ALONE!!!")
}

func TestAnInstanceStartsWithoutEtcd(t *testing.T) {
	t.Parallel()
	e := newEtcd(t)
	e.unseen(func() { e.write(put("greeter", "loud")) })
	f := launch(e, 2, time.Second, never)
	f.logs("cannot be read", "warn", e.address)
	f.greets("Hello, world.")
	e.start()
	f.greets("HELLO, WORLD!!!")
}

func TestCompactionWhileDisconnected(t *testing.T) {
	t.Parallel()
	e := newEtcd(t).start()
	e.write(put("greeter", "loud"))
	f := launch(e, 2, patience, never)
	f.greets("HELLO, WORLD!!!")
	e.stop()
	e.unseen(func() {
		e.write(remove("greeter"))
		e.write(put("audience", "survivors"))
		// No event of the fleet's is left to replay.
		_, err := e.client.Compact(e.patience(), e.write(clientv3.OpPut("/other", "")), clientv3.WithCompactPhysical())
		must(t, err)
	})
	e.start()
	f.greets("Hello, survivors.")
	e.write(put("audience", "all"))
	f.greets("Hello, all.")
}

func TestAClusterWhoseRevisionGoesBack(t *testing.T) {
	t.Parallel()
	e := newEtcd(t).start()
	for n := range 20 {
		e.write(put("greeter", "loud"), put("audience", strconv.Itoa(n)))
	}
	// Long enough that the watch reconnects, and waits for a revision that is far ahead.
	f := launch(e, 2, patience, 2*time.Second)
	f.greets("HELLO, 19!!!")
	e.stop()
	must(t, os.RemoveAll(e.data))
	e.unseen(func() { e.write(put("audience", "backup")) })
	e.start()
	f.greets("Hello, backup.")
	e.write(put("audience", "all"))
	f.greets("Hello, all.")
}

func TestReadingWithAndWithoutWatching(t *testing.T) {
	t.Parallel()
	e := newEtcd(t).start()
	e.write(put("audience", "all"))
	client, err := newClient([]string{e.address})
	must(t, err)
	defer client.Close()
	shared := &etcdProvider{client: client, prefix: prefix, timeout: time.Second, recheck: often}
	logs := make(lines, 1000)
	opts := config.Options{
		Params: []config.Descriptor{audience}, Sources: []config.Source{config.Provider("etcd", shared)},
		Watch: true, Logger: new(zerolog.New(logs)),
	}
	if got := audience.Get(config.Load(t.Context(), opts).Snapshot); got != "all" {
		t.Errorf("a load gave %q", got)
	}

	store, err := config.Open(t.Context(), opts)
	must(t, err)
	defer store.Close()
	e.stop()
	fleet{t, []member{{logs: logs}}}.logs("trouble watching")
	must(t, store.Reload(t.Context()))
	if got := audience.Get(store.Snapshot()); got != "all" {
		t.Errorf("a reload in an outage gave %q", got)
	}

	must(t, store.Close())
	if _, err := config.Open(t.Context(), opts); err == nil {
		t.Error("a store opened without the etcd that it requires")
	}
}
