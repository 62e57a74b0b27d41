package main

import (
	"crypto/tls"
	"fmt"
	"sync/atomic"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

type tlsSettings struct {
	Enabled bool           `config:"fixed" help:"serve HTTPS"`
	Cert    config.Content `help:"file of the certificate chain, in PEM form"`
	Key     config.Content `help:"file of its private key, in PEM form"`
}

// Validate rejects a new certificate until its key has arrived too, and the old pair serves meanwhile.
func (s tlsSettings) Validate() error {
	if !s.Enabled {
		return nil
	}
	if _, err := tls.X509KeyPair(s.Cert.Bytes, s.Key.Bytes); err != nil {
		return fmt.Errorf("want a certificate and its key: %w", err)
	}
	return nil
}

// followCertificate serves each connection with the pair of the current snapshot, which it parses once.
func followCertificate(rt *framework.Runtime) *tls.Config {
	type parsed struct {
		from *config.Snapshot
		pair tls.Certificate
		err  error
	}
	var latest atomic.Pointer[parsed]
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		p, now := latest.Load(), rt.Snapshot()
		if p == nil || p.from != now {
			files := settings.Get(now).TLS
			p = &parsed{from: now}
			p.pair, p.err = tls.X509KeyPair(files.Cert.Bytes, files.Key.Bytes)
			latest.Store(p)
		}
		return &p.pair, p.err
	}}
}
