package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

var (
	endpointURL     = config.New("delivery_endpoint_url", url.URL{}, "where to post the records").Check(checkHTTP).Required()
	endpointToken   = config.New("delivery_endpoint_token", "", "bearer token for the endpoint").Secret()
	endpointTimeout = config.New("delivery_endpoint_timeout", 3*time.Second, "how long a post may take").Min(time.Millisecond)
)

func checkHTTP(u url.URL) error {
	if u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("want a URL that starts with http:// or https://")
	}
	return nil
}

type endpoint struct {
	host       *framework.Host
	spool      *spool
	client     *http.Client
	url, token string
}

func openEndpoint(ctx context.Context, h *framework.Host) (Sink, error) {
	spool, err := spools.From(h)
	if err != nil {
		return nil, err
	}
	settings := h.Snapshot()
	address := endpointURL.Get(settings)
	e := &endpoint{host: h, spool: spool, url: address.String(), token: endpointToken.Get(settings)}
	e.client = &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64},
		Timeout:   endpointTimeout.Get(settings),
		// A redirect can turn the post into a GET, whose success would not mean that the records have arrived.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	h.OnClose(func(context.Context) error {
		e.client.CloseIdleConnections()
		return nil
	})
	// The oldest batch shows whether the endpoint is back, so it needs no other way to be asked.
	if err := spool.sendOldest(ctx, e.post); err != nil {
		return nil, fmt.Errorf("%w: %w", framework.ErrUnavailable, err)
	}
	h.Go(func(ctx context.Context) error { return spool.drain(ctx, e.post) })
	return e, nil
}

// Write spools the lines of a post that fails, since the stand-in gets only the later calls.
func (e *endpoint) Write(lines []byte) error {
	err := e.post(context.Background(), lines)
	if err == nil {
		return nil
	}
	defer e.host.Fail(err)
	return e.spool.Write(lines)
}

func (e *endpoint) post(ctx context.Context, lines []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(lines))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "text/plain")
	if e.token != "" {
		request.Header.Set("Authorization", "Bearer "+e.token)
	}
	response, err := e.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body) // only so that the connection can be used again
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the endpoint answered with status %d", response.StatusCode)
	}
	return nil
}
