// Hello is the first sample of docs/components.md.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// Greeter is what the components offer.
type Greeter func(name string) string

var (
	greeters = framework.NewOne[Greeter]("greeter", "says hello")
	marks    = config.New("greeter_loud_marks", 3, "exclamation marks").Min(1)
	plain    = greeters.Component("plain", 50, openPlain) // name, priority, open function
	loud     = greeters.Component("loud", 10, openLoud).Params(marks)
)

func openPlain(context.Context, *framework.Host) (Greeter, error) {
	return func(name string) string { return "hello, " + name }, nil
}

func openLoud(_ context.Context, h *framework.Host) (Greeter, error) {
	ending := strings.Repeat("!", marks.Get(h.Snapshot()))
	return func(name string) string { return "HELLO, " + name + ending }, nil
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	rt, err := framework.Open(ctx, framework.Options{Watch: true}, plain, loud)
	if err != nil {
		return err
	}
	defer rt.Close(ctx)
	return greeters.Use(rt, func(greet Greeter) error {
		fmt.Println(greet("world"))
		return nil
	})
}
