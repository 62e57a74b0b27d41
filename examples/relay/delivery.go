package main

import (
	"context"
	"time"

	"github.com/mca/mca/framework"
)

// The HTTP sink writes to whichever delivery serves. That is the endpoint, and while it is down and
// being retried, the spool.
var (
	httpSink = sinks.Component("http", 10, openHTTPSink).Uses(deliveries)

	deliveries       = framework.NewOne[Sink]("delivery", "takes the records of sink/http")
	endpointDelivery = deliveries.Component("endpoint", 50, openEndpoint).Params(endpointURL, endpointToken, endpointTimeout).
				Needs(spools).Retry(time.Second, time.Minute)
	spoolDelivery = deliveries.Component("spool", 10, openSpoolDelivery).Needs(spools)
)

type currentDelivery struct{ ref framework.Ref[Sink] }

func openHTTPSink(_ context.Context, h *framework.Host) (Sink, error) {
	return currentDelivery{deliveries.Ref(h)}, nil
}

func (c currentDelivery) Write(lines []byte) error {
	return c.ref.Use(func(delivery Sink) error { return delivery.Write(lines) })
}

func openSpoolDelivery(_ context.Context, h *framework.Host) (Sink, error) {
	return spools.From(h)
}
