package checkpoint

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/pml"
)

const (
	rankMagic = "mca checkpoint rank 1\n"
	// chunk is small enough to be still in the processor's cache when it is summed.
	chunk      = 2 << 20
	bufferSize = 256 << 10
)

type messageHeader struct {
	Context     uint64
	Source, Tag int32
	Size        uint64
}

// A sealer sums what passes through it, and stops when its context ends.
type sealer struct {
	ctx context.Context
	to  io.Writer
	seal
}

func (s *sealer) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		if err := s.ctx.Err(); err != nil {
			return written, err
		}
		part := data[written:min(written+chunk-int(s.Size%chunk), len(data))]
		var n int
		n, err = s.to.Write(part)
		s.Size, s.CRC32C = s.Size+int64(n), crc32.Update(s.CRC32C, castagnoli, part[:n])
		written += n
	}
	return written, err
}

// An eagerFile sets the disk to work on each whole chunk at once, which leaves the sync little to wait for.
type eagerFile struct {
	file             *os.File
	written, started int64
}

func (f *eagerFile) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	for f.written += int64(n); f.written-f.started >= chunk; f.started += chunk {
		startWriteback(f.file, f.started, chunk)
	}
	return n, err
}

// A stateWriter hides the buffer's other methods. Without WriteString, a state in a string would be copied.
type stateWriter struct {
	io.Writer
	io.StringWriter
}

func writeRank(ctx context.Context, path string, messages []crcp.Message, state func(io.Writer) error) (seal, error) {
	sum := &sealer{ctx: ctx}
	err := createSynced(path, func(f *os.File) error {
		sum.to = &eagerFile{file: f}
		// It keeps its first error for Flush, even one that state overlooks.
		w := bufio.NewWriterSize(sum, bufferSize)
		_, _ = w.Write(binary.LittleEndian.AppendUint64([]byte(rankMagic), uint64(len(messages))))
		for _, m := range messages {
			_ = binary.Write(w, binary.LittleEndian, messageHeader{m.Context, int32(m.Rank), int32(m.Tag), uint64(len(m.Data))})
			_, _ = w.Write(m.Data)
		}
		if err := state(stateWriter{w, w}); err != nil {
			return err
		}
		return w.Flush()
	})
	return sum.seal, err
}

// verifyRank reads the whole file, and returns how it looked just before.
func verifyRank(ctx context.Context, path string, want seal) (os.FileInfo, error) {
	f, info, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info.Size() != want.Size {
		return nil, fmt.Errorf("%q is damaged: it has %d bytes, not %d", path, info.Size(), want.Size)
	}
	sum := &sealer{ctx: ctx, to: io.Discard}
	if _, err := io.CopyBuffer(sum, io.LimitReader(f, want.Size), make([]byte, bufferSize)); err != nil {
		return nil, err
	}
	if sum.seal != want {
		return nil, fmt.Errorf("%q is damaged: its checksum is wrong", path)
	}
	return info, nil
}

// readRank hands over the state in a verified file, and returns its messages.
func readRank(path string, ranks int, state func(io.Reader) error) ([]crcp.Message, error) {
	f, info, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	r := &io.LimitedReader{R: bufio.NewReaderSize(f, bufferSize), N: info.Size()}
	malformed := fmt.Errorf("%q is not a rank's file of version %d", path, version)
	var start struct {
		Magic    [len(rankMagic)]byte
		Messages uint64
	}
	if binary.Read(r, binary.LittleEndian, &start) != nil || string(start.Magic[:]) != rankMagic {
		return nil, malformed
	}
	var messages []crcp.Message
	for range start.Messages {
		var h messageHeader
		if binary.Read(r, binary.LittleEndian, &h) != nil || h.Size > uint64(r.N) || uint(h.Source) >= uint(ranks) {
			return nil, malformed
		}
		m := crcp.Message{Envelope: pml.Envelope{Context: h.Context, Rank: int(h.Source), Tag: int(h.Tag)}, Data: make([]byte, h.Size)}
		if _, err := io.ReadFull(r, m.Data); err != nil {
			return nil, err
		}
		messages = append(messages, m)
	}
	return messages, state(r)
}
