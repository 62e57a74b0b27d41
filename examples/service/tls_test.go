package main

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/renameio/v2/maybe"
)

// newPair returns a certificate that signs itself, and its key.
func newPair(t *testing.T, serial int64) (cert, key []byte) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(serial), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err = x509.CreateCertificate(nil, template, template, public, private)
	must(t, err)
	key, err = x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

func TestCertificateRotatesUnderLoad(t *testing.T) {
	inNewFolder(t)
	const pairs = 4
	var certs, keys [pairs][]byte
	trusted := x509.NewCertPool()
	for i := range pairs {
		certs[i], keys[i] = newPair(t, int64(i))
		trusted.AppendCertsFromPEM(certs[i])
	}
	must(t, maybe.WriteFile("cert.pem", certs[0], 0o600))
	must(t, maybe.WriteFile("key.pem", keys[0], 0o600))
	s := start(t, "SERVICE_TLS_ENABLED=true", "SERVICE_TLS_CERT=cert.pem", "SERVICE_TLS_KEY=key.pem")
	servedSerial := func() int64 {
		conn, err := tls.Dial("tcp", strings.TrimPrefix(s.url, "https://"), &tls.Config{RootCAs: trusted})
		if err != nil {
			t.Error(err)
			return -1
		}
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0].SerialNumber.Int64()
	}

	var stop atomic.Bool
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop.Store(true)
	for range 2 {
		clients.Go(func() {
			for !stop.Load() && servedSerial() >= 0 {
			}
		})
	}
	for i := 1; i < pairs; i++ {
		must(t, maybe.WriteFile("cert.pem", certs[i], 0o600))
		if event := <-s.events; event.Err == nil || servedSerial() != int64(i-1) {
			t.Fatalf("a certificate without its key gave %v", event)
		}
		must(t, maybe.WriteFile("key.pem", keys[i], 0o600))
		if event := <-s.events; event.Err != nil || servedSerial() != int64(i) {
			t.Fatalf("the whole pair gave %v", event)
		}
	}
}
