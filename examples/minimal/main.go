// Minimal greets you in the way that its settings choose. Try OMPI_MCA_greeter=loud.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

type Greeter func(name string) string

var (
	greeters = framework.NewOne[Greeter]("greeter", "says hello")
	marks    = config.New("greeter_loud_marks", 3, "exclamation marks").Min(1).Max(80)
	plain    = greeters.Component("plain", 50, openPlain) // the higher priority wins
	loud     = greeters.Component("loud", 10, openLoud).Params(marks)
)

func openPlain(context.Context, *framework.Host) (Greeter, error) {
	return func(name string) string { return "Hello, " + name + "." }, nil
}

func openLoud(_ context.Context, h *framework.Host) (Greeter, error) {
	end := strings.Repeat("!", marks.Get(h.Snapshot()))
	return func(name string) string { return "HELLO, " + strings.ToUpper(name) + end }, nil
}

func main() {
	ctx := context.Background()
	rt, err := framework.Open(ctx, framework.Options{}, plain, loud)
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close(ctx)
	err = greeters.Use(rt, func(greet Greeter) error {
		_, err := fmt.Println(greet("world"))
		return err
	})
	if err != nil {
		log.Print(err)
	}
}
