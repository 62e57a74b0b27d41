package checkpoint

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/pml"
)

const (
	rankPrefix = "mca checkpoint rank "
	rankMagic  = rankPrefix + "2\n"
	// rankMagic1 begins a file of version 1, which has no arrays.
	rankMagic1 = rankPrefix + "1\n"
	// chunk is small enough to be still in the processor's cache when it is summed.
	chunk      = 2 << 20
	bufferSize = 256 << 10
)

type messageHeader struct {
	Context     uint64
	Source, Tag int32
	Size        uint64
}

// A summingWriter sums what passes through it, and stops when its context ends.
type summingWriter struct {
	ctx context.Context
	to  io.Writer
	fileSum
}

func (s *summingWriter) Write(data []byte) (written int, err error) {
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

// A writebackFile has the disk start writing each whole chunk at once, which leaves the sync little to wait for.
type writebackFile struct {
	file             *os.File
	progress         *progress
	written, started int64
}

func (f *writebackFile) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	f.progress.note()
	for f.written += int64(n); f.written-f.started >= chunk; f.started += chunk {
		startWriteback(f.file, f.started, chunk)
	}
	return n, err
}

// await waits for the chunks one by one, since a long sync would look like a Save that is stuck.
func (f *writebackFile) await() error {
	for offset := int64(0); offset < f.started; offset += chunk {
		if err := awaitWriteback(f.file, offset, chunk); err != nil {
			return err
		}
		f.progress.note()
	}
	return nil
}

func writeRank(ctx context.Context, path string, progress *progress, content func(io.Writer) error) (fileSum, error) {
	sum := &summingWriter{ctx: ctx}
	err := createSynced(path, func(f *os.File) error {
		file := &writebackFile{file: f, progress: progress}
		sum.to = file
		// It keeps its first error for Flush, even one that content overlooks.
		w := bufio.NewWriterSize(sum, bufferSize)
		_, _ = w.WriteString(rankMagic)
		if err := content(stateWriter{w, progress}); err != nil {
			return err
		}
		if err := w.Flush(); err != nil {
			return err
		}
		return file.await()
	})
	return sum.fileSum, err
}

// writeMessages takes the writer of writeRank, which reports the errors.
func writeMessages(w io.Writer, messages []crcp.Message) {
	_ = binary.Write(w, binary.LittleEndian, uint64(len(messages)))
	for _, m := range messages {
		_ = binary.Write(w, binary.LittleEndian, messageHeader{m.Context, int32(m.Rank), int32(m.Tag), uint64(len(m.Data))})
		_, _ = w.Write(m.Data)
	}
}

// A checkedReader reads a rank's file, and ends in io.EOF only if all that it gave fits the expected sum.
type checkedReader struct {
	file      *os.File
	want, got fileSum
}

func (r *checkedReader) Read(data []byte) (int, error) {
	n, err := r.file.Read(data[:min(len(data), chunk)])
	r.got = fileSum{r.got.Size + int64(n), crc32.Update(r.got.CRC32C, castagnoli, data[:n])}
	if r.got.Size > r.want.Size || errors.Is(err, io.EOF) && r.got != r.want {
		return 0, damagef("%q is damaged: its checksum is wrong", r.file.Name())
	}
	return n, err
}

// verifyRank reads the whole file, and returns how it looked just before.
func verifyRank(ctx context.Context, path string, want fileSum, progress *progress) (os.FileInfo, error) {
	f, info, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info.Size() != want.Size {
		return nil, damagef("%q is damaged: it has %d bytes, not %d", path, info.Size(), want.Size)
	}
	r, buffer := &checkedReader{file: f, want: want}, make([]byte, bufferSize)
	for err == nil {
		_, err = r.Read(buffer)
		progress.note()
		err = cmp.Or(ctx.Err(), err)
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return info, nil
}

// A rankReader reads a verified file. It checks the file again as it goes, since something may have written to it since.
type rankReader struct {
	io.LimitedReader
	file      *os.File
	hasArrays bool
}

// openRank reads the first line. The caller closes the file.
func openRank(path string, want fileSum) (*rankReader, error) {
	f, _, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReaderSize(&checkedReader{file: f, want: want}, bufferSize)
	// The spare byte lets a read reach the end of the file, where the checksum is compared.
	r := &rankReader{LimitedReader: io.LimitedReader{R: buffered, N: want.Size + 1}, file: f}
	var magic [len(rankMagic)]byte
	_, err = io.ReadFull(r, magic[:])
	if err != nil || string(magic[:]) != rankMagic && string(magic[:]) != rankMagic1 {
		f.Close()
		return nil, cmp.Or(err, fmt.Errorf("%q is not a rank's file of version 1 to %d", path, version))
	}
	r.hasArrays = string(magic[:]) != rankMagic1
	return r, nil
}

// checkRest is needed because a decoder stops short of the end, and a careless function may overlook an error.
func (r *rankReader) checkRest() error {
	_, err := io.Copy(io.Discard, r)
	return err
}

// readRank hands over what follows the messages in a verified file, and returns the messages.
func readRank(path string, want fileSum, ranks int, read func(r io.Reader, hasArrays bool) error) ([]crcp.Message, error) {
	r, err := openRank(path, want)
	if err != nil {
		return nil, err
	}
	defer r.file.Close()
	messages, err := readMessages(&r.LimitedReader, ranks)
	if err != nil {
		return nil, fmt.Errorf("reading the messages in %q: %w", path, err)
	}
	err = read(r, r.hasArrays)
	return messages, cmp.Or(r.checkRest(), err)
}

func readMessages(r *io.LimitedReader, ranks int) ([]crcp.Message, error) {
	var count uint64
	if err := binary.Read(r, binary.LittleEndian, &count); err != nil {
		return nil, err
	}
	var messages []crcp.Message
	for range count {
		var h messageHeader
		if err := binary.Read(r, binary.LittleEndian, &h); err != nil {
			return nil, err
		}
		if h.Size > uint64(r.N) || uint(h.Source) >= uint(ranks) {
			return nil, fmt.Errorf("one of %d bytes from rank %d is impossible", h.Size, h.Source)
		}
		m := crcp.Message{Envelope: pml.Envelope{Context: h.Context, Rank: int(h.Source), Tag: int(h.Tag)}, Data: make([]byte, h.Size)}
		if _, err := io.ReadFull(r, m.Data); err != nil {
			return nil, err
		}
		messages = append(messages, m)
	}
	return messages, nil
}
