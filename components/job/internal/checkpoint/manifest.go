package checkpoint

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strconv"
)

const (
	version = 1
	// Every version of the manifest begins with manifestWords and its number.
	manifestWords = "mca checkpoint manifest "
	manifestMagic = manifestWords + "1\n"
	// manifestLimit is room for over a million ranks.
	manifestLimit = 64 << 20
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errNewer = errors.New("a newer format")
)

// A seal says what a rank's file must hold.
type seal struct {
	Size   int64  `json:"size"`
	CRC32C uint32 `json:"crc32c"`
}

type manifest struct {
	Ranks []seal `json:"ranks"`
}

func checksumLine(data []byte) []byte {
	return fmt.Appendf(nil, "crc32c %08x\n", crc32.Checksum(data, castagnoli))
}

func writeManifest(path string, ranks []seal) error {
	body, err := json.Marshal(manifest{ranks})
	if err != nil {
		return err
	}
	data := fmt.Appendf(nil, "%s%s\n", manifestMagic, body)
	return createSynced(path, func(f *os.File) error {
		_, err := f.Write(append(data, checksumLine(data)...))
		return err
	})
}

func readManifest(path string) ([]seal, error) {
	data, err := readStart(path, manifestLimit)
	if err != nil {
		return nil, err
	}
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	if number, ok := bytes.CutPrefix(first, []byte(manifestWords)); ok {
		if found, err := strconv.Atoi(string(number)); err == nil && found > version {
			return nil, fmt.Errorf("%q has %w, version %d, and this program reads version %d", path, errNewer, found, version)
		}
	}
	body, last, _ := bytes.Cut(rest, []byte("\n"))
	var m manifest
	if !bytes.HasPrefix(data, []byte(manifestMagic)) || !bytes.Equal(last, checksumLine(data[:len(data)-len(last)])) ||
		json.Unmarshal(body, &m) != nil || len(m.Ranks) == 0 {
		return nil, fmt.Errorf("%q is damaged", path)
	}
	return m.Ranks, nil
}

func readStart(path string, most int64) ([]byte, error) {
	f, _, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, most))
}
