package sm

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A greeting is the first packet from each end of a link. The dialer's brings the segment with it.
// The second and last packet is one byte, which says whether that end can copy from the other.
type greeting struct {
	Rank, RingSize int
	// Proof shows that the sender knows the two ranks' secret.
	Proof []byte
	// Token lies at TokenAddress in the sender's memory. Both are left out if it wants no single copy.
	Token        []byte
	TokenAddress uint64
}

// handshake makes a link of conn, or closes it.
func (t *transport) handshake(ctx context.Context, conn *net.UnixConn, exchangeGreetings func(*link) error) (*link, error) {
	timeout := connectTimeout.Get(t.settings)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout,
		fmt.Errorf("no answer within the btl_sm_connect_timeout of %v; the rank may be stopped, or out of file descriptors", timeout))
	defer cancel()
	l := &link{transport: t, conn: conn, withdrawAccess: func() {}}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	err := l.identifyPeer()
	if err == nil {
		err = exchangeGreetings(l)
	}
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		l.release()
		return nil, err
	}
	return l, nil
}

// identifyPeer checks the user, since a socket in the abstract namespace has no permissions.
func (l *link) identifyPeer() error {
	raw, err := l.conn.SyscallConn()
	if err != nil {
		return err
	}
	var peer *unix.Ucred
	controlErr := raw.Control(func(fd uintptr) {
		l.socket = int(fd)
		peer, err = unix.GetsockoptUcred(l.socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if controlErr != nil || err != nil {
		return errors.Join(controlErr, err)
	}
	if int(peer.Uid) != os.Geteuid() {
		return errors.New("its process is another user's")
	}
	l.pid = int(peer.Pid)
	return nil
}

func (l *link) greetAsDialer(rank int, file *os.File) error {
	l.rank = rank
	mine, err := l.greet(file)
	if err != nil {
		return err
	}
	theirs, unwanted, err := receiveGreeting(l.conn)
	defer unwanted.Close()
	if err != nil {
		return err
	}
	if theirs.Rank != rank || !l.transport.isOfJob(theirs) {
		return errNotOfJob
	}
	l.mapping, l.out, l.in, err = segment{theirs.RingSize, mine.RingSize}.mapFile(file)
	if err != nil {
		return err
	}
	return l.agreeOnSingleCopy(mine, theirs)
}

// greetAsAcceptor says nothing until the dialer has proved itself.
func (l *link) greetAsAcceptor() error {
	theirs, file, err := receiveGreeting(l.conn)
	defer file.Close()
	if err != nil {
		return err
	}
	if !l.transport.isOfJob(theirs) {
		return errNotOfJob
	}
	l.rank = theirs.Rank
	l.mapping, l.in, l.out, err = segment{l.transport.ringSize(), theirs.RingSize}.mapFile(file)
	if err != nil {
		return err
	}
	mine, err := l.greet(nil)
	if err != nil {
		return err
	}
	return l.agreeOnSingleCopy(mine, theirs)
}

// greet sends this end's greeting, and returns it.
func (l *link) greet(file *os.File) (greeting, error) {
	t := l.transport
	secret, err := t.job.Secret(l.rank)
	if err != nil {
		return greeting{}, err
	}
	mine := greeting{Rank: t.job.Rank(), RingSize: t.ringSize(), Proof: proof(secret, t.job.Rank())}
	if singleCopy.Get(t.settings) == "cma" {
		mine.Token, mine.TokenAddress = t.token, uint64(uintptr(unsafe.Pointer(&t.token[0])))
		if l.pid != os.Getpid() {
			l.withdrawAccess = siblingAccess.grant()
		}
	}
	return mine, sendGreeting(l.conn, mine, file)
}

var errNotOfJob = errors.New("its process is not a rank of this job")

func (t *transport) isOfJob(g greeting) bool {
	if g.Rank < 0 || g.Rank >= t.job.Size() {
		return false
	}
	secret, err := t.job.Secret(g.Rank)
	return err == nil && hmac.Equal(g.Proof, proof(secret, g.Rank))
}

// proof needs no nonce, since nobody can listen in on a Unix socket.
func proof(secret []byte, sender int) []byte {
	mac := hmac.New(sha256.New, secret)
	fmt.Fprint(mac, "mca-sm ", sender)
	return mac.Sum(nil)
}

func sendGreeting(conn *net.UnixConn, g greeting, file *os.File) error {
	var rights []byte
	if file != nil {
		rights = unix.UnixRights(int(file.Fd()))
	}
	packet, _ := json.Marshal(g) // numbers and bytes always encode
	_, _, err := conn.WriteMsgUnix(packet, rights, nil)
	return err
}

// receiveGreeting returns a nil file if none came.
func receiveGreeting(conn *net.UnixConn) (g greeting, file *os.File, err error) {
	packet, control := make([]byte, 512), make([]byte, unix.CmsgLen(4))
	n, controlSize, _, _, err := conn.ReadMsgUnix(packet, control)
	if err != nil {
		return g, nil, err
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:controlSize]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			file = os.NewFile(uintptr(fds[0]), "mca-sm")
		}
	}
	err = json.Unmarshal(packet[:n], &g)
	return g, file, err
}

// agreeOnSingleCopy gives the link its Memory if each end can read the other's token.
func (l *link) agreeOnSingleCopy(mine, theirs greeting) error {
	canCopy, peerCanCopy := []byte{0}, []byte{0}
	if mine.Token != nil && theirs.Token != nil {
		token := make([]byte, len(theirs.Token))
		err := peerMemory{l}.Read(token, theirs.TokenAddress)
		if err == nil && string(token) == string(theirs.Token) {
			canCopy[0] = 1
		} else {
			l.transport.log.Info().Err(err).Int("pid", l.pid).Msg("no single copy; large messages go through the ring")
		}
	}
	if _, err := l.conn.Write(canCopy); err != nil {
		return err
	}
	if _, err := io.ReadFull(l.conn, peerCanCopy); err != nil {
		return err
	}
	if canCopy[0] == 1 && peerCanCopy[0] == 1 {
		l.memory = peerMemory{l}
	} else {
		l.withdrawAccess()
	}
	return nil
}
