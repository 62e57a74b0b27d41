package checkpoint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strconv"
)

const (
	version = 2
	// Every version of the manifest begins with manifestPrefix and its number.
	manifestPrefix = "mca checkpoint manifest "
	// manifestLimit is room for over a million ranks.
	manifestLimit = 64 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A fileSum says what a rank's file must hold.
type fileSum struct {
	Size   int64  `json:"size"`
	CRC32C uint32 `json:"crc32c"`
}

// A manifest of version 1 has only Ranks.
type manifest struct {
	Program  string            `json:"program"`
	Ranks    []fileSum         `json:"ranks"`
	Settings map[string]string `json:"settings"`
}

func checksumLine(data []byte) []byte {
	return fmt.Appendf(nil, "crc32c %08x\n", crc32.Checksum(data, castagnoli))
}

// manifestFile returns the three lines of a manifest.
func manifestFile(version int, body []byte) []byte {
	data := fmt.Appendf(nil, "%s%d\n%s\n", manifestPrefix, version, body)
	return append(data, checksumLine(data)...)
}

func writeManifest(path string, m manifest) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return createSynced(path, func(f *os.File) error {
		_, err := f.Write(manifestFile(version, body))
		return err
	})
}

func readManifest(path string) (manifest, error) {
	data, err := readStart(path, manifestLimit)
	if err != nil {
		return manifest{}, err
	}
	damaged := damagef("%q is damaged", path)
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	body, _, _ := bytes.Cut(rest, []byte("\n"))
	// If the checksum fits a known version, then a first line that gives another is damaged, not newer.
	for known := 1; known <= version; known++ {
		intact := manifestFile(known, body)
		_, intactRest, _ := bytes.Cut(intact, []byte("\n"))
		if !bytes.Equal(rest, intactRest) {
			continue
		}
		var m manifest
		if !bytes.Equal(data, intact) || json.Unmarshal(body, &m) != nil || len(m.Ranks) == 0 {
			return manifest{}, damaged
		}
		return m, nil
	}
	number, ours := bytes.CutPrefix(first, []byte(manifestPrefix))
	found, err := strconv.Atoi(string(number))
	if ours && err == nil && found > version {
		return manifest{}, fmt.Errorf("%q has a newer format, version %d, and this program reads up to version %d", path, found, version)
	}
	return manifest{}, damaged
}

func readStart(path string, most int64) ([]byte, error) {
	f, _, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, most))
}
