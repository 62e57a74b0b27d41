// Fleet is one of many instances that take their settings from etcd, under a local file.
// It greets at the start and after each change.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

type instance struct {
	endpoints, prefix, file string
	timeout, recheck        time.Duration
	out                     io.Writer
	log                     *zerolog.Logger
}

func main() {
	in := instance{out: os.Stdout, timeout: 2 * time.Second, recheck: 5 * time.Second}
	flag.StringVar(&in.endpoints, "etcd", "127.0.0.1:2379", "etcd's addresses, with commas between them")
	flag.StringVar(&in.prefix, "prefix", "/fleet/", "the start of the fleet's keys")
	flag.StringVar(&in.file, "file", "local.toml", "this instance's own settings, which outrank etcd's")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := in.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (in instance) run(ctx context.Context) error {
	client, err := newClient(strings.Split(in.endpoints, ","))
	if err != nil {
		return err
	}
	defer client.Close()
	shared := &etcdProvider{client: client, prefix: in.prefix, timeout: in.timeout, recheck: in.recheck}
	rt, err := framework.Open(ctx, framework.Options{
		Params: []config.Descriptor{audience},
		Sources: []config.Source{ // later ones win
			config.Provider("etcd", shared).Optional(),
			config.File(in.file).Optional(),
		},
		Watch:  true,
		Logger: in.log,
	}, plain, loud)
	if err != nil {
		return err
	}
	return errors.Join(in.greetOnChanges(ctx, rt), rt.Close(ctx))
}

func (in instance) greetOnChanges(ctx context.Context, rt *framework.Runtime) error {
	changed := make(chan struct{}, 1)
	rt.Subscribe(func(event config.Event) {
		if len(event.Changes) > 0 {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	})
	for {
		err := greeters.Use(rt, func(greet greeter) error {
			_, err := fmt.Fprintln(in.out, greet(audience.Get(rt.Snapshot())))
			return err
		})
		if err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}
