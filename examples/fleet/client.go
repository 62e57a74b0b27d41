package main

import (
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// newClient does not wait for a connection.
func newClient(endpoints []string) (*clientv3.Client, error) {
	// By default, gRPC would leave up to two minutes between attempts after a long outage.
	retries := backoff.DefaultConfig
	retries.BaseDelay, retries.MaxDelay = 100*time.Millisecond, 2*time.Second
	return clientv3.New(clientv3.Config{
		Endpoints: endpoints,
		// Pings find a connection whose other end went away without closing it.
		DialKeepAliveTime:    10 * time.Second,
		DialKeepAliveTimeout: 5 * time.Second,
		DialOptions:          []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{Backoff: retries, MinConnectTimeout: 5 * time.Second})},
		Logger:               zap.NewNop(), // the store reports an outage, once
	})
}
