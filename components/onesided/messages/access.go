package messages

import (
	"context"
	"encoding/binary"
	"sync"

	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/onesided"
	"github.com/mca/mca/components/pml"
)

// Each message has an offset in the heap.
const (
	putHandler    pml.HandlerID = iota + 2 // the data belongs there
	getHandler                             // the reply is what lies there
	atomicHandler                          // the data is an operation, and the reply the old value
)

// An operation travels as its kind, its size, its operand and the expected value.
const (
	wordSize      = 8
	operationSize = 2 + 2*wordSize
)

func appendOperation(data []byte, op onesided.Operation) []byte {
	data = append(data, byte(op.Kind), op.Size)
	data = binary.LittleEndian.AppendUint64(data, op.Operand)
	return binary.LittleEndian.AppendUint64(data, op.Expected)
}

func decodeOperation(data []byte) onesided.Operation {
	return onesided.Operation{
		Kind: onesided.OperationKind(data[0]), Size: data[1],
		Operand: binary.LittleEndian.Uint64(data[2:]), Expected: binary.LittleEndian.Uint64(data[2+wordSize:]),
	}
}

// An endpoint sends this rank's accesses to another.
type endpoint struct {
	messenger pml.ActiveMessenger
	rank      int
}

func (e endpoint) Put(offset int, data []byte) error {
	return e.messenger.Post(e.rank, pml.ActiveMessage{Handler: putHandler, Offset: offset, Data: data})
}

func (e endpoint) Get(offset int, buf []byte) error {
	_, err := e.messenger.Call(context.Background(), e.rank, pml.ActiveMessage{Handler: getHandler, Offset: offset}, buf)
	return err
}

type atomicBuffers struct {
	operation [operationSize]byte
	old       [wordSize]byte
}

var spareBuffers = sync.Pool{New: func() any { return new(atomicBuffers) }}

func (e endpoint) Atomic(ctx context.Context, offset int, op onesided.Operation) (uint64, error) {
	buffers, _ := spareBuffers.Get().(*atomicBuffers)
	defer spareBuffers.Put(buffers)
	message := pml.ActiveMessage{Handler: atomicHandler, Offset: offset, Data: appendOperation(buffers.operation[:0], op)}
	if _, err := e.messenger.Call(ctx, e.rank, message, buffers.old[:]); err != nil {
		return 0, err
	}
	return binary.LittleEndian.Uint64(buffers.old[:]), nil
}

// A target applies the other ranks' accesses to this rank's heap. They reach only its symmetric segment.
type target struct {
	window   memheap.Window
	segments memheap.SegmentMap
	old      [wordSize]byte
}

func (t *target) put(offset int, data []byte, _ int) (reply []byte, ok bool) {
	if !t.segments.IsSymmetric(offset, len(data)) {
		return nil, false
	}
	copy(t.window.Own()[offset:], data)
	return nil, true
}

func (t *target) get(offset int, _ []byte, size int) (reply []byte, ok bool) {
	if !t.segments.IsSymmetric(offset, size) {
		return nil, false
	}
	return t.window.Own()[offset:][:size], true
}

func (t *target) atomic(offset int, data []byte, _ int) (reply []byte, ok bool) {
	if len(data) != operationSize {
		return nil, false
	}
	op := decodeOperation(data)
	if !op.Valid(offset) || !t.segments.IsSymmetric(offset, int(op.Size)) {
		return nil, false
	}
	return binary.LittleEndian.AppendUint64(t.old[:0], op.Apply(t.window.Own(), offset)), true
}
