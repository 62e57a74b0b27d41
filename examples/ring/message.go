package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

const (
	numberSize = 8
	largest    = 2 << 20
	// shifts is how many different places in noise a message's body can come from.
	shifts = 65521
)

// sizes come in turn. Small ones follow large ones, which they would overtake if they could.
var sizes = []int{numberSize, 100, largest, 9, 4 << 10, 64<<10 + 1, 1000, 300_000, 64, 20_000, 4<<10 + 1}

// noise is the same on every rank.
var noise = func() []byte {
	data := make([]byte, largest+shifts)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return data
}()

func body(number uint64) []byte {
	return noise[number%shifts:][:sizes[number%uint64(len(sizes))]-numberSize]
}

func compose(buf []byte, number uint64) []byte {
	return append(binary.LittleEndian.AppendUint64(buf[:0], number), body(number)...)
}

func verify(message []byte, number uint64) error {
	if len(message) < numberSize {
		return fmt.Errorf("message %d has only %d bytes", number, len(message))
	}
	if got := binary.LittleEndian.Uint64(message); got != number {
		return fmt.Errorf("message %d came in the place of message %d", got, number)
	}
	if !bytes.Equal(message[numberSize:], body(number)) {
		return fmt.Errorf("message %d is damaged", number)
	}
	return nil
}
