// Package wire reads the lines of PMI-1, for its client and its server.
package wire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
)

// MaxLine is the length of the longest line that is read, with its newline.
const MaxLine = 4096

// ErrMalformed is wrapped by the error for a line that is not PMI-1.
var ErrMalformed = errors.New("malformed PMI-1 line")

// A Message is the pairs of one line. It always has a "cmd".
type Message map[string]string

// A Decoder reads messages. It is not safe for concurrent use.
type Decoder struct{ lines *bufio.Reader }

// NewDecoder returns a decoder that reads from r.
func NewDecoder(r io.Reader) Decoder { return Decoder{bufio.NewReaderSize(r, MaxLine)} }

// Next blocks until a whole line has come. After an error the decoder is of no more use.
func (d Decoder) Next() (Message, error) {
	line, err := d.lines.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return nil, fmt.Errorf("%w: it is longer than %d bytes", ErrMalformed, MaxLine)
	}
	if err != nil {
		return nil, err
	}
	text := strings.TrimSuffix(string(line), "\n")
	// The value of a put may have blanks if it comes last, as it does in the protocol's grammar.
	before, value, hasValue := strings.Cut(text, " value=")
	message := parse(before)
	if hasValue && message["cmd"] == "put" && message["kvsname"] != "" && message["key"] != "" {
		message["value"] = value
	} else if hasValue {
		message = parse(text)
	}
	if message["cmd"] == "" {
		return nil, fmt.Errorf("%w: no cmd in %.60q", ErrMalformed, line)
	}
	return message, nil
}

func parse(text string) Message {
	message := Message{}
	for word := range strings.FieldsSeq(text) {
		// Some launchers put blanks in the text of an error, which leaves words without a key.
		if key, value, ok := strings.Cut(word, "="); ok {
			message[key] = value
		}
	}
	return message
}
