package session

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/mca/mca/components/rte/internal/identity"
	"github.com/mca/mca/config"
)

// Secret is the parameter of the components whose exchanges are carried by a launcher or a file system.
var Secret = config.New("rte_base_meeting_secret", "",
	"a long random text that all ranks share; it encrypts and authenticates what they pass through the launcher or the meeting folder").Secret().Level(3)

// Sealed returns connections whose values only the holders of secret can read or forge. A blank secret changes nothing.
func Sealed(connect Connect, place identity.Place, secret string) Connect {
	secret = strings.TrimSpace(secret)
	if secret == "" {
		return connect
	}
	return func(ctx context.Context, lose func()) (Conn, error) {
		aead, err := newCipher(secret)
		if err != nil {
			return nil, err
		}
		conn, err := connect(ctx, lose)
		if err != nil {
			return nil, err
		}
		return &sealedConn{Conn: conn, place: place, aead: aead}, nil
	}
}

func newCipher(secret string) (cipher.AEAD, error) {
	key, err := hkdf.Key(sha256.New, []byte(secret), nil, "mca exchange", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

type sealedConn struct {
	Conn
	place identity.Place
	aead  cipher.AEAD
	round int
}

func (c *sealedConn) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	c.round++
	all, err := c.Conn.Exchange(ctx, c.aead.Seal(nil, nil, mine, c.label(c.place.Rank)))
	if err != nil {
		return nil, err
	}
	for rank, sealed := range all {
		all[rank], err = c.aead.Open(nil, nil, sealed, c.label(rank))
		if err != nil {
			return nil, fmt.Errorf("rank %d has another %s or none, or what it gave was changed on the way", rank, Secret.Name())
		}
	}
	return all, nil
}

// label keeps a value from passing for that of another rank or round.
func (c *sealedConn) label(rank int) []byte {
	return fmt.Appendf(nil, "job %s, round %d, rank %d of %d", c.place.Job, c.round, rank, c.place.Size)
}
