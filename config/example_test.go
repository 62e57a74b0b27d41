package config_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
)

func ExampleOpen() {
	size := config.New("cache_size", 64*config.MiB, "bytes to keep").Min(config.KiB)

	store, err := config.Open(context.Background(), config.Options{
		Params:  []config.Descriptor{size},
		Sources: []config.Source{config.Env("APP_", []string{"APP_CACHE_SIZE=1.5g"})},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	fmt.Println(size.Get(store.Snapshot()))
	// Output: 1536MiB
}

func ExampleLoad() {
	report := config.Load(context.Background(), config.Options{
		Params:  []config.Descriptor{config.New("port", 80, "port to listen on").Max(65535)},
		Sources: []config.Source{config.Env("APP_", []string{"APP_PORT=70000", "APP_PROT=1"})},
	})
	for _, problem := range report.Problems {
		fmt.Println(problem)
	}
	// Output:
	// APP_PORT: error: port = "70000" is out of range; want a whole number, at most 65535
	// APP_PROT: error: unknown setting PROT; did you mean port?
}

func ExampleNew_structured() {
	type tenant struct{ Quota config.Size }
	tenants := config.New("tenants", map[string]tenant{}, "who may store how much")

	report := config.Load(context.Background(), config.Options{
		Params:  []config.Descriptor{tenants},
		Sources: []config.Source{config.Values(map[string]string{"tenants": `{"Acme": {"quota": "2g"}}`})},
	})
	fmt.Println(tenants.Get(report.Snapshot))
	// Output: map[Acme:{2GiB}]
}

func ExampleStore_Subscribe() {
	ctx := context.Background()
	store, err := config.Open(ctx, config.Options{
		Params:  []config.Descriptor{config.New("workers", 4, "jobs at a time")},
		Sources: []config.Source{},
		Logger:  new(zerolog.Nop()),
	})
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	events := make(chan config.Event, 1)
	store.Subscribe(func(event config.Event) { events <- event })
	if err := store.Set(ctx, "workers", "8"); err != nil {
		fmt.Println(err)
	}
	fmt.Println(<-events)
	// Output: applied: workers "4" -> "8"
}
