package pmi

import (
	"bufio"
	"bytes"
	"compress/flate"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/mca/mca/components/rte/internal/session"
)

// longestValue leaves room for what sealing and packing add.
const longestValue = 2 * session.MaxValue

// pack compresses the ranks' values, each behind its length. They are much alike.
func pack(values [][]byte) []byte {
	var plain []byte
	for _, value := range values {
		plain = binary.AppendUvarint(plain, uint64(len(value)))
		plain = append(plain, value...)
	}
	// The level is valid, and a buffer takes every write.
	var table bytes.Buffer
	compressor, _ := flate.NewWriter(&table, flate.BestSpeed)
	_, _ = compressor.Write(plain)
	_ = compressor.Close()
	return table.Bytes()
}

func unpack(table []byte, ranks int) ([][]byte, error) {
	plain := bufio.NewReader(flate.NewReader(bytes.NewReader(table)))
	values := make([][]byte, ranks)
	for rank := range values {
		length, err := binary.ReadUvarint(plain)
		if err == nil && length > longestValue {
			err = fmt.Errorf("a value has %d bytes", length)
		}
		if err == nil {
			values[rank] = make([]byte, length)
			_, err = io.ReadFull(plain, values[rank])
		}
		if err != nil {
			return nil, fmt.Errorf("rank 0 is out of step, or runs another program: %w", err)
		}
	}
	return values, nil
}
