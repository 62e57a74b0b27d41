package main

import (
	"context"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

type greeter func(name string) string

var (
	audience = config.New("audience", "world", "whom to greet")

	greeters = framework.NewOne[greeter]("greeter", "says hello")
	marks    = config.New("greeter_loud_marks", 3, "exclamation marks").Min(1).Max(80)
	plain    = greeters.Component("plain", 50, openPlain)
	loud     = greeters.Component("loud", 10, openLoud).Params(marks)
)

func openPlain(context.Context, *framework.Host) (greeter, error) {
	return func(name string) string { return "Hello, " + name + "." }, nil
}

func openLoud(_ context.Context, h *framework.Host) (greeter, error) {
	end := strings.Repeat("!", marks.Get(h.Snapshot()))
	return func(name string) string { return "HELLO, " + strings.ToUpper(name) + end }, nil
}
