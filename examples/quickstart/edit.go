package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/rs/zerolog"

	"github.com/mca/mca/components/rcache"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

const edited = "rcache_rb_mru_len"

// editLive saves a good value and then a bad one under a runtime that watches its file. That
// file is a copy of the settings in effect and the only source, so nothing outranks the edits.
func editLive(ctx context.Context, out io.Writer, settings *config.Snapshot, components []*framework.Component) (err error) {
	folder, err := os.MkdirTemp("", "mca-quickstart-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "copy.toml")
	values := map[string]string{}
	for _, s := range givenSettings(settings) {
		values[s.Name] = s.Value
	}
	if err := save(path, values); err != nil {
		return err
	}

	quiet := zerolog.Nop() // the events are printed below
	rt, err := framework.Open(ctx, framework.Options{
		Sources: []config.Source{config.File(path)},
		Watch:   true,
		Only:    []string{"rcache"},
		Logger:  &quiet,
	}, components...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close(ctx)) }()
	if err := rcache.Framework.Use(rt, fill); err != nil && !errors.Is(err, framework.ErrUnavailable) {
		return err
	}

	good := "2"
	if values[edited] == good { // saving the same value would be no edit
		good = "3"
	}
	fmt.Fprintln(out, "\nLive edits, on a temporary copy of the settings")
	for _, value := range []string{good, "lots"} {
		before := cached(rt)
		values[edited] = value
		event, err := awaitReload(rt, func() error { return save(path, values) })
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "  save %s = %s\n", edited, value)
		if event.Err != nil {
			message := strings.ReplaceAll(event.Err.Error(), folder+string(filepath.Separator), "")
			fmt.Fprintf(out, "    rejected: %s\n", message)
		} else {
			fmt.Fprintf(out, "    %s\n", event)
		}
		fmt.Fprintf(out, "    cached buffers: %d before, %d after\n", before, cached(rt))
	}
	return nil
}

func save(path string, values map[string]string) error {
	text, err := toml.Marshal(values)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// awaitReload makes an edit, and waits for the runtime to notice it.
func awaitReload(rt *framework.Runtime, edit func() error) (config.Event, error) {
	events := make(chan config.Event, 1)
	cancel := rt.Subscribe(func(event config.Event) {
		select {
		case events <- event:
		default:
		}
	})
	defer cancel()
	if err := edit(); err != nil {
		return config.Event{}, err
	}
	select {
	case event := <-events:
		return event, nil
	case <-time.After(10 * time.Second):
		return config.Event{}, errors.New("no reload within 10 seconds of the edit")
	}
}

// cached counts the cache's entries. Without a cache there are none.
func cached(rt *framework.Runtime) (entries int) {
	_ = rcache.Framework.Use(rt, func(cache rcache.Cache) error {
		entries = cache.Stats().Entries
		return nil
	})
	return entries
}
