package prom_test

import (
	"context"
	"log"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/prom"
)

func ExampleNewCollector() {
	ctx, mux := context.Background(), http.NewServeMux()
	rt, err := framework.Open(ctx, framework.Options{Watch: true}, file)
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close(ctx)

	prometheus.MustRegister(prom.NewCollector(rt))
	mux.Handle("GET /metrics", promhttp.Handler())
}
